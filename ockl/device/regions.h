// Timed regions, for OpenCL C, HIP and C. Unless BARECL_REGIONS is defined, the marks compile to nothing.
//
//     BARECL_BEGIN(load);
//     float x = in[i];
//     BARECL_END(load);
//
// A name is an identifier, and both of its marks are in one scope. Regions may nest and overlap.

#ifndef BARECL_REGIONS_H
#define BARECL_REGIONS_H
#ifdef BARECL_REGIONS

#ifdef __HIP__
#define BARECL_FUNCTION extern "C" __attribute__((device, convergent))
#else
#define BARECL_FUNCTION __attribute__((convergent))
#endif

typedef unsigned long __barecl_counters __attribute__((ext_vector_type(2)));
BARECL_FUNCTION __barecl_counters __barecl_region_begin(void);
BARECL_FUNCTION void __barecl_region_end(__barecl_counters start, unsigned long name);
#undef BARECL_FUNCTION

#define BARECL_BEGIN(name) __barecl_counters __barecl_start_##name = __barecl_region_begin()
#define BARECL_END(name) __barecl_region_end(__barecl_start_##name, (unsigned long)#name)

#else

#define BARECL_BEGIN(name) ((void)0)
#define BARECL_END(name) ((void)0)

#endif
#endif
