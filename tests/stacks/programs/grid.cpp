// Sorts in a member function of a template, for which the standard library does the work.
#include <algorithm>
#include <vector>

namespace geometry
{
template <typename T> struct Grid {
    std::vector<T> cells;

    __attribute__((noinline)) T median(int seed)
    {
        for (T &cell : cells)
            cell = seed = (seed * 75 + 74) % 65537;
        std::sort(cells.begin(), cells.end());
        return cells[cells.size() / 2];
    }
};
} // namespace geometry

int main()
{
    geometry::Grid<long> grid{std::vector<long>(50000)};
    long total = 0;

    for (int i = 0; i < 60; i++)
        total += grid.median(i);
    return total < 0;
}
