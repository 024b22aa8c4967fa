// C++ whose time is in the standard library's templates, and in a namespace that has the name of one of Rust's.
#include <algorithm>

#define REAL __attribute__((noinline, noclone, noipa))

int scores[64];

namespace core {
REAL int best_score(const int *first, const int *last)
{
    return *std::max_element(first, last);
}
} // namespace core

REAL void rank_scores(int *first, int *last)
{
    std::make_heap(first, last);
    std::sort_heap(first, last);
}

extern "C" REAL int ranking_main()
{
    rank_scores(scores, scores + 64);
    return core::best_score(scores, scores + 64);
}
