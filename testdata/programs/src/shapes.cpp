// C++ for gcc: Itanium names, a template, inlines, a lambda, and a part moved out as cold.
#define REAL __attribute__((noinline, noclone, noipa))

volatile int input = 9;

namespace geometry {

template <typename T> inline T square(T value)
{
    return value * value;
}

template <typename T> REAL T sum_of_squares(T count)
{
    T sum = 0;
    for (T i = 0; i < count; i++)
        sum += square(i);
    return sum;
}

REAL __attribute__((cold)) void complain(int value)
{
    input = value;
}

struct Polygon {
    int sides;

    int corners() const { return sides * input; }

    REAL int operator()(int scale) const
    {
        if (scale < 0) {
            complain(scale);
            complain(sides);
        }
        return corners() + sum_of_squares(scale);
    }
};

namespace {
REAL int perimeter(const Polygon &polygon)
{
    auto twice = [&](int scale) { return polygon(scale) * 2; };
    return twice(input) + 1;
}
} // namespace

} // namespace geometry

extern "C" REAL int shapes_main()
{
    return geometry::perimeter(geometry::Polygon{input});
}
