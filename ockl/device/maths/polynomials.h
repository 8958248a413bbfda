// Polynomials, from the highest power down, for half, float and double. Each interpolates its function at the
// Chebyshev points of its range, with as few terms as the type's error limit allows.

// (exp(x) - 1 - x) / x^2, for |x| up to 0.35.
#define EXP_TAIL PICK( \
    (0x1.56616p-5, 0x1.56e79ep-3, 0x1p-1), \
    (0x1.6d15f8p-10, 0x1.12105cp-7, 0x1.555516p-5, 0x1.5554d8p-3, 0x1p-1), \
    (0x1.af3cd7b3560d9p-26, 0x1.2894eb03786e2p-22, 0x1.71de0be80e7e8p-19, 0x1.a019b62aaa671p-16, \
     0x1.a01a01a83a3a3p-13, 0x1.6c16c1794bd5cp-10, 0x1.111111111091ap-7, 0x1.5555555553b72p-5, \
     0x1.5555555555556p-3, 0x1.0000000000001p-1))

// (sinh(x) - x) / x^3 of x^2, for x up to 1.
#define SINH_TAIL PICK( \
    (0x1.17a5dcp-7, 0x1.554826p-3), \
    (0x1.78a70ep-19, 0x1.a009p-13, 0x1.11111ep-7, 0x1.555556p-3), \
    (0x1.b41232cf9950fp-41, 0x1.611cb330c1fe8p-33, 0x1.ae6460fae3728p-26, 0x1.71de3a4e14f40p-19, \
     0x1.a01a01a01ee70p-13, 0x1.11111111110fdp-7, 0x1.5555555555555p-3))

// 2 (atanh(x) - x - x^3 / 3) / x^5 of x^2, for x up to 0.172.
#define ATANH_TAIL PICK( \
    (0x1.9dfb02p-2), \
    (0x1.d81f56p-3, 0x1.2479ecp-2, 0x1.9999a4p-2), \
    (0x1.e077188742e3cp-4, 0x1.df75d14baa685p-4, 0x1.1118e94969b8bp-3, 0x1.3b1395347c9e0p-3, \
     0x1.745d177c10ad9p-3, 0x1.c71c71c6e8f44p-3, 0x1.2492492492527p-2, 0x1.999999999999ap-2))

// (sin(x) - x) / x^3 of x^2, for x up to 0.8.
#define SIN_TAIL PICK( \
    (0x1.0cf018p-7, -0x1.55500ep-3), \
    (-0x1.9a96f8p-13, 0x1.110bc8p-7, -0x1.555552p-3), \
    (0x1.5ded7634bacb2p-33, -0x1.ae5fb72fd005ap-26, 0x1.71de374494dfep-19, -0x1.a01a019e43442p-13, \
     0x1.1111111110a9dp-7, -0x1.5555555555554p-3))

// (cos(x) - 1) / x^2 of x^2, for x up to 0.8.
#define COS_TAIL PICK( \
    (0x1.4e1fbap-5, -0x1.ffed92p-2), \
    (0x1.9a3916p-16, -0x1.6c0d5ep-10, 0x1.55554cp-5, -0x1p-1), \
    (-0x1.8fd740673ab74p-37, 0x1.1eea4363761b1p-29, -0x1.27e4f897cf216p-22, 0x1.a01a019d870bap-16, \
     -0x1.6c16c16c15a85p-10, 0x1.5555555555550p-5, -0x1.0000000000000p-1))

// (asin(x) - x) / x^3 of x^2, for x up to 0.5.
#define ASIN_TAIL PICK( \
    (0x1.e320e2p-5, 0x1.2d58e2p-4, 0x1.555fd8p-3), \
    (0x1.37fe16p-5, 0x1.b311d2p-6, 0x1.70a6bcp-5, 0x1.332732p-4, 0x1.55555ep-3), \
    (0x1.d72b2bc8155f8p-6, -0x1.e6aaa8a0a04ccp-7, 0x1.1d189408314eep-6, 0x1.65a9c4dfcf8b2p-8, \
     0x1.52420b04b37bep-7, 0x1.782651caa6547p-7, 0x1.c9cf07674736ap-7, 0x1.1c4d35cf95421p-6, \
     0x1.6e8bb1c8209a2p-6, 0x1.f1c71c1db0623p-6, 0x1.6db6db6e31f13p-5, 0x1.3333333332ecap-4, \
     0x1.5555555555556p-3))

// (atan(x) - x) / x^3 of x^2, for x up to 1.
#define ATAN_TAIL PICK( \
    (-0x1.274adcp-6, 0x1.17effp-4, -0x1.0a9aaap-3, 0x1.969e58p-3, -0x1.554dd4p-2), \
    (-0x1.38de56p-9, 0x1.ba9f66p-7, -0x1.25dc12p-5, 0x1.0001c6p-4, -0x1.6295f8p-4, 0x1.c3f168p-4, \
     -0x1.246cd2p-3, 0x1.99983cp-3, -0x1.555554p-2), \
    (0x1.2f07811f9f6e9p-16, -0x1.a359b96a4eee4p-13, 0x1.1325b2f8964bep-10, -0x1.ca3677db66678p-9, \
     0x1.123baedb61abdp-7, -0x1.fd0e4de8fed90p-7, 0x1.843f4bca23369p-6, -0x1.00390504e9f2fp-5, \
     0x1.3328700bb8169p-5, -0x1.5d02278205cc7p-5, 0x1.841dcf603a209p-5, -0x1.aebbb1647a168p-5, \
     0x1.e1d0239d392a6p-5, -0x1.110fff599e4d2p-4, 0x1.3b1399d1dcdc7p-4, -0x1.745d15ee35819p-4, \
     0x1.c71c71bb00a6cp-4, -0x1.24924924753ecp-3, 0x1.9999999999620p-3, -0x1.5555555555555p-2))

// erf(x) / x of x^2, for x up to 1.
#define ERF_FACTOR PICK( \
    (-0x1.2dded4p-6, 0x1.ba0bcep-4, -0x1.802cbcp-2, 0x1.20db82p+0), \
    (-0x1.281efap-11, 0x1.428d76p-8, -0x1.b5b31p-6, 0x1.ce0ab2p-4, -0x1.81268p-2, 0x1.20dd74p+0), \
    (-0x1.ac9585a44fe29p-31, 0x1.d76af6ca49787p-27, -0x1.5c131500d3f88p-23, 0x1.b981d78881a5dp-20, \
     -0x1.f4ca838adb73bp-17, 0x1.f9a2be4f731a1p-14, -0x1.c02db0665e53dp-11, 0x1.565bccfa44156p-8, \
     -0x1.b82ce31203772p-6, 0x1.ce2f21a040f66p-4, -0x1.812746b0379c1p-2, 0x1.20dd750429b6dp+0))

// erfc(x) exp(x^2) (x + 4) of (x - 4) / (x + 4), for x up to ERFC_LIMIT.
#define ERFC_FACTOR PICK( \
    (-0x1.32074p-1, -0x1.c9aa9p-3, -0x1.b22426p-1, 0x1.65c66ap-1, -0x1.f74fd8p-1, 0x1.188d4p+0), \
    (0x1.ab368ep-10, 0x1.f3ac1p-8, -0x1.b6264ep-6, 0x1.35c698p-4, -0x1.6484cap-3, 0x1.52e91ap-2, \
     -0x1.14e8acp-1, 0x1.8be136p-1, -0x1.f3fe44p-1, 0x1.18932cp+0), \
    (-0x1.c601108bab58dp-28, 0x1.006080c7cc93dp-27, 0x1.c344fb6c2c54ap-24, -0x1.900b6b5248af3p-24, \
     -0x1.bbee273ed8df3p-21, 0x1.83c6d2a554a73p-20, 0x1.3a4cbccf06165p-18, -0x1.3ca70c4d7a1c1p-16, \
     -0x1.e766c65e19832p-19, 0x1.72d05cb61dd46p-13, -0x1.dd287bf7ce917p-12, -0x1.269ba38089fa3p-12, \
     0x1.908f479306c9fp-8, -0x1.b00c04feef425p-6, 0x1.38dbd2c85f19bp-4, -0x1.645fd8a52a13cp-3, \
     0x1.52cac237116f5p-2, -0x1.14eacb1acf3f5p-1, 0x1.8be202d26c6d0p-1, -0x1.f3fe31ecb49e7p-1, \
     0x1.18932bf08e154p+0))

// gamma(1 + x) exp(x) / (1 + x)^(x + 1/2) of (x - 4) / (x + 4), for x up to GAMMA_LIMIT.
#define GAMMA_FACTOR PICK( \
    (0x1.c9fc0ap-8, -0x1.eb311ap-9, 0x1.f3e7dap-10, -0x1.27c344p-7, 0x1.026adp-6, -0x1.98466ap-6, \
     0x1.e00ca6p-1), \
    (0x1.dcc4f4p-12, -0x1.622cfep-12, -0x1.03adfcp-11, -0x1.1dc2e6p-13, 0x1.3f6ba8p-10, -0x1.49511cp-10, \
     0x1.bc4e76p-10, -0x1.a1b10cp-9, 0x1.66753ap-8, -0x1.2a5532p-7, 0x1.ef5cd6p-7, -0x1.9809e6p-6, \
     0x1.e00ef6p-1), \
    (0x1.7ee9ce8bdbe50p-23, -0x1.9cfdf990ad4acp-23, -0x1.04e336c2f38d3p-20, 0x1.dd74a43ad162ep-21, \
     0x1.72b40070527ddp-19, -0x1.38705a970204dp-19, -0x1.2a82dfbdbc698p-18, 0x1.ad29c0717a1d9p-19, \
     0x1.7579ce21552a1p-18, -0x1.15c5f189556cap-18, -0x1.9bafb1d887c7bp-19, 0x1.7878325d937b0p-21, \
     0x1.70b1e68598c76p-18, -0x1.bc0ecdd1ca29ep-18, 0x1.0e1bb8f0829acp-17, -0x1.f4ac405824b08p-17, \
     0x1.be3812c9b02ddp-16, -0x1.79ee319919176p-15, 0x1.41c2bb8c73ec4p-14, -0x1.1343a068a5ee2p-13, \
     0x1.d6e1b07931ab4p-13, -0x1.9290b5396a55ep-12, 0x1.57e1c19d573d3p-11, -0x1.2544f70463f1bp-10, \
     0x1.f2dcc6b5c598bp-10, -0x1.a6a0c9a69bfddp-9, 0x1.642a205454f56p-8, -0x1.2a2f3b6a68667p-7, \
     0x1.ef6ebf60c118dp-7, -0x1.980a8fd4995cbp-6, 0x1.e00ef60434bfbp-1))
