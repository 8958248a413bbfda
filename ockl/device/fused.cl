// libclc's float fma is software, and flushes subnormals. So many programs need no other maths that this is in
// the base.

#define FUSED(N, T) OVERLOAD T##N fma(T##N a, T##N b, T##N c) { return __builtin_elementwise_fma(a, b, c); }

WIDTHS(FUSED, half) WIDTHS(FUSED, float) WIDTHS(FUSED, double)
