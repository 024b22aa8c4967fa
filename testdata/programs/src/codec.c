/* A library with two exports, each followed by code that is not exported. Built by MinGW gcc, with DWARF. */
#define REAL __attribute__((noinline, noclone, noipa))
#define EXPORT __declspec(dllexport)

int coefficients[8];

static inline int quantize(int value, int step)
{
    return (value + step / 2) / step;
}

REAL static void transform_block(const int *pixels);
REAL static int pack_bits(void);

REAL EXPORT int codec_encode(const int *pixels, int count)
{
    int size = 0;
    for (int at = 0; at + 8 <= count; at += 8) {
        transform_block(pixels + at);
        size += pack_bits();
    }
    return size;
}

REAL static void transform_block(const int *pixels)
{
    for (int k = 0; k < 8; k++) {
        int sum = 0;
        for (int i = 0; i < 8; i++)
            sum += pixels[i] * ((i * k) % 5 - 2);
        coefficients[k] = quantize(sum, k + 1);
    }
}

REAL EXPORT unsigned codec_checksum(const int *pixels, int count)
{
    unsigned sum = 1;
    for (int i = 0; i < count; i++)
        sum = sum * 31 + pixels[i];
    return sum;
}

REAL static int pack_bits(void)
{
    int bits = 0;
    for (int k = 0; k < 8; k++)
        for (unsigned rest = coefficients[k]; rest != 0; rest >>= 1)
            bits++;
    return bits;
}

REAL int __stdcall DllMain(void *module, unsigned long reason, void *reserved)
{
    return 1;
}
