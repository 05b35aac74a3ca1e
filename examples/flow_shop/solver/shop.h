// The fixed part of the flow shop solver: the instance, and Taillard's best insertion.
#pragma once
#include <cstdint>
#include <vector>

using Order = std::vector<int>;  // jobs, numbered from 0

struct Insertion {
    int position;  // the first of the best
    int makespan;
};

// The same numbers on every machine, unlike the distributions of <random>.
struct Random {
    std::uint64_t state;
    std::uint64_t next();
    int below(int n);  // from 0 to n - 1
    double uniform();  // from 0 to just under 1
};

class Shop {
  public:
    int jobs, machines;
    std::vector<std::vector<int>> time;  // time[job][machine]
    double mean_time;

    // Each call of these two uses one unit of the budget. After the last, the program prints the
    // best whole order that either of them has seen, and ends.
    Insertion best_insertion(const Order& order, int job);
    int makespan(const Order& order);
    // The makespan at each position, in the last call of best_insertion. It is free.
    const std::vector<int>& last_makespans() const { return makespans; }
    double progress() const { return double(used) / budget; }

    Shop(const char* path, long budget);

  private:
    long budget, used = 0, found_at = 0, improvements = 0;
    int best = 1 << 30;
    Order best_order;
    std::vector<int> makespans, heads, tails;
    void spend(const Order& order, int position, int job, int makespan);
};
