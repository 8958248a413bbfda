// Each kernel copies an image, one texel to the left, and adds what the queries say.

#define SHIFT(name, I, at, read)                                                                     \
    kernel void name(read_only I from, sampler_t sampler, write_only I to) {                         \
        int n = get_global_id(0), width = get_image_width(from), x = n % width, row = n / width;     \
        bool is_known = get_image_channel_order(from) == CLK_RG &&                                   \
                        get_image_channel_data_type(from) == CLK_UNSIGNED_INT16;                     \
        write_imageui(to, at(x), read(at) + is_known);                                               \
    }

#define SAMPLE(at) read_imageui(from, sampler, at(x + 1))
#define LOAD(at) read_imageui(from, at(min(x + 1, width - 1)))
#define IN_ROW(x) x
#define IN_PLANE(x) (int2)(x, row)
#define IN_BOX(x) (int4)(x, row % get_image_height(from), row / get_image_height(from), 0)

// By the numbers of HSA's geometries.
SHIFT(shift0, image1d_t, IN_ROW, SAMPLE)
SHIFT(shift1, image2d_t, IN_PLANE, SAMPLE)
SHIFT(shift2, image3d_t, IN_BOX, SAMPLE)
SHIFT(shift3, image1d_array_t, IN_PLANE, SAMPLE)
SHIFT(shift4, image2d_array_t, IN_BOX, SAMPLE)
SHIFT(shift5, image1d_buffer_t, IN_ROW, LOAD)
