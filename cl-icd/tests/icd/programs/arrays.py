"""PyOpenCL's arrays, reductions, scans and random numbers give NumPy's results."""

import numpy as np
import pyopencl as cl
from pyopencl import algorithm, array, clmath, clrandom, scan

queue = cl.CommandQueue(cl.create_some_context(interactive=False))
numbers = np.random.default_rng(1)
floats = numbers.random(100_003, dtype=np.float32)
integers = numbers.integers(-1000, 1000, 100_003, dtype=np.int32)
on_device = array.to_device(queue, floats)
integers_on_device = array.to_device(queue, integers)

np.testing.assert_allclose((2 * on_device + on_device**2).get(), 2 * floats + floats**2, rtol=1e-5)
np.testing.assert_allclose(clmath.exp(on_device.astype(np.float64)).get(), np.exp(floats.astype(np.float64)), rtol=1e-14)
np.testing.assert_array_equal(on_device[1000:2000].get(), floats[1000:2000])

assert array.sum(integers_on_device).get() == integers.sum()
assert array.max(on_device).get() == floats.max()
np.testing.assert_allclose(array.dot(on_device, on_device).get(), floats.astype(np.float64) @ floats, rtol=1e-5)

sums = scan.InclusiveScanKernel(queue.context, np.int32, "a+b", neutral="0")(integers_on_device.copy())
np.testing.assert_array_equal(sums.get(), np.cumsum(integers))
kept, count, _ = algorithm.copy_if(integers_on_device, "ary[i] > 500")
np.testing.assert_array_equal(kept.get()[: count.get()], integers[integers > 500])

uniform, again = (clrandom.PhiloxGenerator(queue.context, seed=7).uniform(queue, 100_000, np.float32).get() for _ in "12")
np.testing.assert_array_equal(uniform, again)
assert 0 <= uniform.min() and uniform.max() <= 1
assert np.abs(np.histogram(uniform, 10, (0, 1))[0] - 10_000).max() < 500
normal = clrandom.ThreefryGenerator(queue.context, seed=7).normal(queue, 100_000, np.float64).get()
assert abs(normal.mean()) < 0.02 and abs(normal.std() - 1) < 0.02

print("right")
