//! The optional features of OpenCL C 3.0 that need the host's help: pipes, device enqueue and shared memory.

use std::sync::atomic::{AtomicU32, Ordering};

use barecl::{DeviceQueue, Error, Grid, Kernel, RawPointer};

use crate::rig::{PATIENCE, Rig, on_each_profile};

/// Runs a kernel that takes only `len` zeroed results, and returns them.
fn results(rig: &Rig, kernel: &Kernel, items: usize, len: usize) -> barecl::Result<Vec<i64>> {
    let mut results = rig.queue.zeroed(len)?;
    // SAFETY: the tests' kernels write that many results.
    unsafe { rig.queue.launch(kernel, items, (&mut results,)) }?.wait_timeout(PATIENCE)?;
    rig.queue.download(&results)
}

const PIPES: &str = "
    kernel void put(write_only pipe uint3 p, uint first, global uint *refused) {
        uint3 packet = (uint3)(first + get_global_id(0), 7, 9);
        if (get_global_id(0) % 3 && write_pipe(p, &packet)) atomic_inc(refused);
    }
    kernel void take(read_only pipe uint3 p, global uint *seen) {
        uint3 packet;
        if (!read_pipe(p, &packet) && packet.y == 7 && packet.z == 9) atomic_inc(&seen[packet.x]);
    }
    kernel void put_groups(write_only pipe uint3 p) {
        uint3 packet = (uint)get_global_id(0);
        reserve_id_t id = work_group_reserve_write_pipe(p, get_local_size(0));
        if (!is_valid_reserve_id(id)) return;
        write_pipe(p, id, get_local_id(0), &packet);
        work_group_commit_write_pipe(p, id);
    }
    kernel void take_waves(read_only pipe uint3 p, global uint *out) {
        uint3 packet;
        reserve_id_t id = sub_group_reserve_read_pipe(p, 20);
        if (!is_valid_reserve_id(id)) return;
        bool is_past_end = read_pipe(p, id, 20, &packet);
        if (is_past_end && !read_pipe(p, id, get_local_id(0), &packet)) out[get_global_id(0)] = packet.x;
        sub_group_commit_read_pipe(p, id);
    }
    kernel void count(read_only pipe uint3 p, global uint *out) {
        out[0] = get_pipe_num_packets(p);
        out[1] = get_pipe_max_packets(p);
        out[2] = is_valid_reserve_id(reserve_read_pipe(p, out[0] + 1));
    }";

#[test]
fn a_pipe_passes_each_packet_once_round_after_round_and_refuses_when_full() {
    on_each_profile(|rig| {
        let (program, queue) = (rig.build(PIPES, ""), &rig.queue);
        let [put, take] = ["put", "take"].map(|name| program.kernel(name).unwrap());
        let mut pipe = queue.pipe::<[u32; 4]>(301).unwrap();
        let (mut seen, mut refused) = (queue.zeroed::<u32>(3000).unwrap(), queue.zeroed::<u32>(1).unwrap());
        // SAFETY: every packet names an element of `seen`.
        unsafe {
            for round in 0..5u32 {
                queue.launch(&put, 300, (&mut pipe, round * 300, &mut refused)).unwrap();
                queue.launch(&take, 250, (&mut pipe, &mut seen)).unwrap();
            }
            queue.launch(&put, 600, (&mut pipe, 1500u32, &mut refused)).unwrap();
            queue.launch(&take, 1000, (&mut pipe, &mut seen)).unwrap();
        }
        let seen = queue.download(&seen).unwrap();
        assert!(seen[..1500].iter().enumerate().all(|(at, &count)| count == u32::from(at % 3 != 0)));
        assert_eq!(seen[1500..].iter().filter(|&&count| count == 1).count(), 301);
        assert_eq!(queue.download(&refused).unwrap(), [400 - 301]);
        assert_eq!(queue.pipe::<u8>(0).unwrap_err(), Error::PipeSize(0));
    });
}

#[test]
fn reserved_packets_stay_together_and_in_order() {
    on_each_profile(|rig| {
        let (program, queue) = (rig.build(PIPES, ""), &rig.queue);
        let [put, take, count] =
            ["put_groups", "take_waves", "count"].map(|name| program.kernel(name).unwrap());
        let (mut pipe, mut out) = (queue.pipe::<[u32; 4]>(350).unwrap(), queue.zeroed::<u32>(303).unwrap());
        // SAFETY: each work-item writes its own element, and `count` writes three.
        unsafe {
            queue.launch(&put, Grid::new([400]).group([100]), (&mut pipe,)).unwrap();
            queue.launch(&count, 1, (&mut pipe, out.view_mut(300..).unwrap())).unwrap();
            queue.launch(&take, Grid::new([300]).group([20]), (&mut pipe, &mut out)).unwrap();
        }
        let out = queue.download(&out).unwrap();
        assert_eq!(out[300..], [300, 350, 0]);
        assert!(
            out[..300].chunks(20).all(|run| run[0] % 20 == 0 && run.iter().copied().eq(run[0]..run[0] + 20))
        );
    });
}

const ENQUEUE: &str = "
    #define Q get_default_queue()
    #define ONE ndrange_1D(1)
    #define APPEND(digit) ^{ *p = *p * 10 + digit; }

    void split(global long *p, uint start, uint len) {
        if (len <= 50) {
            enqueue_kernel(Q, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(start, len, 16), ^{ p[get_global_id(0)] += get_global_id(0); });
            return;
        }
        enqueue_kernel(Q, CLK_ENQUEUE_FLAGS_WAIT_WORK_GROUP, ndrange_1D(2), ^{
            split(p, start + get_global_id(0) * (len / 2), get_global_id(0) ? len - len / 2 : len / 2);
        });
    }
    kernel void nested(global long *p) { split(p, 0, 1001); }

    kernel void with_locals(global long *p, queue_t queue) {
        size_t size[] = {8, 10};
        char small = 3;
        long4 wide = (long4)(1, 2, 3, 4) * 100;
        enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_2D(size, size),
            ^(local void *a, local void *b) {
                uint own = get_local_linear_id();
                ((local char *)a)[own] = small;
                ((local long *)b)[own] = own;
                barrier(CLK_LOCAL_MEM_FENCE);
                p[own] = ((local long *)b)[79 - own] + ((local char *)a)[79 - own] * wide.w + (ulong)b % 128;
            }, 81u, 640u);
    }

    kernel void ordered(global long *p) {
        clk_event_t user = create_user_event(), first, marker;
        // The first one's own child comes before all that waits for it.
        enqueue_kernel(Q, 0, ONE, 1, &user, &first, ^{ *p = *p * 10 + 2; enqueue_kernel(Q, 0, ONE, APPEND(3)); });
        enqueue_marker(Q, 1, &first, &marker);
        enqueue_kernel(Q, 0, ONE, 1, &marker, NULL, ^{
            capture_event_profiling_info(first, CLK_PROFILING_COMMAND_EXEC_TIME, p + 3);
            *p = *p * 10 + (p[3] == p[1] && p[4] == p[2] ? 4 : 0);
            release_event(first);
        });
        enqueue_kernel(Q, 0, ONE, ^{ *p = 1; set_user_event_status(user, CL_COMPLETE); release_event(user); });
        capture_event_profiling_info(first, CLK_PROFILING_COMMAND_EXEC_TIME, p + 1);
        release_event(marker);
    }

    kernel void limits(global long *p) {
        while (!(p[0] = enqueue_kernel(Q, 0, ONE, ^{ p[1]++; }))) p[2]++;
        p[3] = enqueue_kernel(Q, 0, ndrange_1D(512, 512), ^{});
        p[4] = enqueue_kernel(Q, 0, ONE, ^(local void *a) {}, 1u << 20);
        for (int i = 0; i < 5000; i++) release_event(create_user_event());
        while (is_valid_event(create_user_event())) p[5]++;
    }

    kernel void stuck(global long *p) {
        clk_event_t user = create_user_event();
        enqueue_kernel(Q, 0, ONE, 1, &user, NULL, APPEND(1));
        if (get_global_size(0) == 2) set_user_event_status(user, -1);
    }";

#[test]
fn descendants_run_in_order_before_their_ancestor_is_complete() {
    on_each_profile(|rig| {
        let program = rig.build(ENQUEUE, "");
        let kernel = |name| program.kernel(name).unwrap();
        assert_eq!(results(rig, &kernel("nested"), 1, 1001).unwrap(), Vec::from_iter(0..1001));
        let [digits, to_end, to_completion, ..] = results(rig, &kernel("ordered"), 1, 5).unwrap()[..] else {
            panic!()
        };
        assert!(digits == 1234 && 0 < to_end && to_end < to_completion, "{digits} {to_end} {to_completion}");

        let mut out = rig.queue.zeroed::<i64>(80).unwrap();
        // SAFETY: the child writes 80 elements.
        unsafe { rig.queue.launch(&kernel("with_locals"), 1, (&mut out, DeviceQueue)) }.unwrap();
        // Another queue's use of the buffer follows the child too.
        assert_eq!(rig.device.queue().unwrap().download(&out).unwrap(), Vec::from_iter((1200..1280).rev()));
    });
}

#[test]
fn a_full_device_queue_and_bad_commands_give_their_errors() {
    let rig = Rig::usual();
    for (options, [full, range, local]) in
        [("", [-101; 3]), ("-g", [-161, -160, -5]), ("-cl-opt-disable", [-101; 3])]
    {
        let program = rig.build(ENQUEUE, options);
        let limits = program.kernel("limits").unwrap().with_device_queue(10 * (80 + 24) + 103);
        assert_eq!(results(&rig, &limits, 1, 6).unwrap(), [full, 10, 10, range, local, 4096], "{options}");
        // An event that fails, or that nothing can set, fails the launch and no more.
        for items in [1, 2] {
            assert_eq!(results(&rig, &program.kernel("stuck").unwrap(), items, 1), Err(Error::Cancelled));
        }
    }
}

#[test]
fn a_kernel_follows_the_hosts_pointers_and_answers_it_while_it_runs() {
    const SOURCE: &str = "
        kernel void sum(global ulong *node, global ulong *total) {
            for (; node; node = (global ulong *)node[0]) atom_add(total, node[1]);
        }
        kernel void answer(global atomic_uint *turn) {
            while (atomic_load_explicit(turn, memory_order_acquire, memory_scope_all_devices) != 1);
            atomic_fetch_add_explicit(turn, 1, memory_order_release, memory_scope_all_devices);
        }";
    on_each_profile(|rig| {
        let (program, queue) = (rig.build(SOURCE, ""), &rig.queue);
        let (mut list, mut nodes) = queue.shared::<[u64; 2]>(100).unwrap();
        let start = list.address();
        // SAFETY: no command uses the list while the host does, and its pointers stay within it.
        unsafe {
            nodes.as_mut()[99] = [0, 0];
            (0..99).for_each(|at| nodes.as_mut()[at] = [start + 16 * (at as u64 + 1), at as u64]);
            let (sum, total) = (program.kernel("sum").unwrap(), RawPointer(start + 16 * 99 + 8));
            queue.launch(&sum, 1, (&mut list, total)).unwrap().wait_timeout(PATIENCE).unwrap();
            // The last node holds the total, and so is added to itself.
            assert_eq!(nodes.as_ref()[99][1], 99 * 98);
        }
        if rig.device.node().host_atomics {
            let (mut buffer, turn) = queue.shared::<u32>(1).unwrap();
            // SAFETY: both sides use the element only atomically, and the buffer outlives the reference.
            let (turn, event) = unsafe {
                turn.cast::<u32>().write(0);
                let event = queue.launch(&program.kernel("answer").unwrap(), 1, (&mut buffer,));
                (AtomicU32::from_ptr(turn.cast().as_ptr()), event.unwrap())
            };
            assert!(!event.is_complete().unwrap());
            turn.store(1, Ordering::Release);
            event.wait_timeout(PATIENCE).unwrap();
            assert_eq!(turn.load(Ordering::Acquire), 2);
        }
    });
}

#[test]
fn dot_products_match_the_hosts() {
    const SOURCE: &str = "
        #define ALL(R, A, B, signs) *out++ = dot(as_##A(in.x), as_##B(in.y)); \\
            *out++ = dot_4x8packed_##signs##_##R(in.x, in.y); \\
            *out++ = dot_acc_sat(as_##A(in.x), as_##B(in.y), (R)in.z); \\
            *out++ = dot_acc_sat_4x8packed_##signs##_##R(in.x, in.y, in.z);
        kernel void dots(global const uint4 *inputs, global long *out) {
            uint4 in = inputs[get_global_id(0)];
            out += 16 * get_global_id(0);
            ALL(uint, uchar4, uchar4, uu) ALL(int, uchar4, char4, us) ALL(int, char4, uchar4, su) ALL(int, char4, char4, ss)
        }";
    let mut random = fastrand::Rng::with_seed(8);
    let near_an_end =
        |random: &mut fastrand::Rng| (random.u32(..) << 31).wrapping_add_signed(random.i16(..).into());
    let inputs: Vec<_> =
        (0..500).map(|_| [random.u32(..), random.u32(..), near_an_end(&mut random), 0]).collect();
    let expected = |&[a, b, start, _]: &[u32; 4]| {
        [(false, false), (false, true), (true, false), (true, true)].map(|(a_signed, b_signed)| {
            let bytes = |word: u32, signed| {
                word.to_le_bytes().map(|byte| if signed { (byte as i8).into() } else { i64::from(byte) })
            };
            let sum: i64 = bytes(a, a_signed).iter().zip(bytes(b, b_signed)).map(|(a, b)| a * b).sum();
            let saturated = match a_signed || b_signed {
                true => (start as i32).saturating_add(sum as i32).into(),
                false => start.saturating_add(sum as u32).into(),
            };
            [sum, sum, saturated, saturated]
        })
    };
    on_each_profile(|rig| {
        let (dots, queue) = (rig.build(SOURCE, "").kernel("dots").unwrap(), &rig.queue);
        let (given, mut out) = (queue.upload(&inputs).unwrap(), queue.zeroed::<[[i64; 4]; 4]>(500).unwrap());
        // SAFETY: each work-item touches its own element of each buffer.
        unsafe { queue.launch(&dots, 500, (&given, &mut out)) }.unwrap();
        assert_eq!(queue.download(&out).unwrap(), Vec::from_iter(inputs.iter().map(expected)));
    });
}

#[test]
fn variables_keep_their_values_and_generic_pointers_know_their_spaces() {
    const SOURCE: &str = "
        global long table[3] = {5, 6, 7};
        global long *global cursor = &table[1];
        __attribute__((noinline)) long bump(long *p) { return ++*p * 10 + (to_global(p) ? 1 : to_local(p) ? 2 : to_private(p) ? 3 : 0); }
        kernel void k(global long *out) {
            local long shared;
            long own = 20;
            shared = 10;
            out[0] = bump(cursor++);
            out[1] = bump(&shared);
            out[2] = bump(&own);
        }";
    on_each_profile(|rig| {
        let kernel = rig.build(SOURCE, "").kernel("k").unwrap();
        assert_eq!([(); 2].map(|()| results(rig, &kernel, 1, 3).unwrap()), [[71, 112, 213], [81, 112, 213]]);
    });
}
