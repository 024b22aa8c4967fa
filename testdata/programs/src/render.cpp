// The child: draws a scene and has codec.dll encode it. Built by clang and lld-link, with a PDB.
#define REAL __declspec(noinline)

extern "C" __declspec(dllimport) int codec_encode(const int *pixels, int count);
extern "C" __declspec(dllimport) unsigned codec_checksum(const int *pixels, int count);

namespace gfx {

template <typename T> inline T clamp(T value, T low, T high)
{
    if (value < low)
        return low;
    return value > high ? high : value;
}

inline int blend(int over, int under, int alpha)
{
    int mixed = (over * alpha + under * (255 - alpha)) >> 8;
    return clamp(mixed, 0, 255);
}

template <typename T, int Size> struct Buffer {
    T items[Size];

    REAL void fill(T value)
    {
        for (int i = 0; i < Size; i++)
            items[i] = value + i;
    }
};

struct Canvas {
    Buffer<int, 1024> pixels;

    REAL void shade_row(int row, int colour)
    {
        for (int x = 0; x < 32; x++) {
            int &pixel = pixels.items[row * 32 + x];
            pixel = blend(colour, pixel, x * 8);
        }
    }

    REAL int draw_scene(int rows)
    {
        pixels.fill(rows);
        for (int row = 0; row < rows; row++)
            shade_row(row, row * 5);
        return pixels.items[0];
    }
};

} // namespace gfx

gfx::Canvas canvas;
volatile int rows_to_draw = 32;

REAL int save_image(const gfx::Canvas &image)
{
    int size = codec_encode(image.pixels.items, 1024);
    return size + codec_checksum(image.pixels.items, 1024);
}

int main()
{
    int first = canvas.draw_scene(rows_to_draw);
    return (first + save_image(canvas)) & 1;
}
