// How a work-group is cut into waves: in the order of the local linear ids, so only the last can be short.

INLINE uint items(uint x, uint y, uint z) { return x * y * z; }

INLINE uint group_items(void) { return items(get_local_size(0), get_local_size(1), get_local_size(2)); }

INLINE uint enqueued_items(void) {
    return items(get_enqueued_local_size(0), get_enqueued_local_size(1), get_enqueued_local_size(2));
}

INLINE uint waves_for(uint items) { return (items + WAVE - 1) / WAVE; }
INLINE uint wave_in_group(void) { return (uint)get_local_linear_id() / WAVE; }
INLINE uint own_wave_items(void) { return MIN(group_items() - wave_in_group() * WAVE, WAVE); }
INLINE uint most_wave_items(void) { return MIN(enqueued_items(), WAVE); }
