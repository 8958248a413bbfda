// The build's options as functions, which fold away. The compiler defines the values.

#define CONTROL(name, value) __attribute__((always_inline, const)) int __oclc_##name(void) { return value; }

CONTROL(finite_only_opt, FINITE_ONLY)
CONTROL(unsafe_math_opt, UNSAFE_MATH)
CONTROL(daz_opt, FLUSH_TO_ZERO)
CONTROL(correctly_rounded_sqrt32, ROUNDED_SQRT)
CONTROL(ISA_version, ISA_VERSION)
CONTROL(debug_info, DEBUG_INFO)
