// Iterated greedy for the permutation flow shop:  ./main INSTANCE SEED
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <numeric>

#include "shop.h"

const long BUDGET = 20000;

// EVOLVE-BLOCK-START destroy
// Takes a few jobs out of the order, at random, and returns them.
Order destroy(Order& order, Shop& shop, Random& random) {
    const int count = 4;
    Order removed;
    while (int(removed.size()) < count && order.size() > 1) {
        auto job = order.begin() + random.below(order.size());
        removed.push_back(*job);
        order.erase(job);
    }
    return removed;
}
// EVOLVE-BLOCK-END

// EVOLVE-BLOCK-START rebuild
// Puts each removed job where it fits best, then moves single jobs while that helps.
// Returns the makespan.
int rebuild(Order& order, const Order& removed, Shop& shop, Random& random) {
    auto insert = [&](int job) {
        Insertion best = shop.best_insertion(order, job);
        order.insert(order.begin() + best.position, job);
        return best.makespan;
    };
    int makespan = 0, before;
    for (int job : removed) makespan = insert(job);
    do {
        before = makespan;
        Order jobs = order;
        for (int i = jobs.size() - 1; i > 0; i--) std::swap(jobs[i], jobs[random.below(i + 1)]);
        for (int job : jobs) {
            order.erase(std::find(order.begin(), order.end(), job));
            makespan = insert(job);
        }
    } while (makespan < before);
    return makespan;
}
// EVOLVE-BLOCK-END

// EVOLVE-BLOCK-START accept
// Accepts a worse order by chance, at a constant temperature.
bool accept(int candidate, int current, Shop& shop, Random& random) {
    const double temperature = 0.04;
    return random.uniform() < std::exp((current - candidate) / (temperature * shop.mean_time));
}
// EVOLVE-BLOCK-END

int main(int count, char** arguments) {
    if (count != 3) return std::fprintf(stderr, "Usage: main INSTANCE SEED\n"), 2;
    Shop shop(arguments[1], BUDGET);
    Random random{std::strtoull(arguments[2], nullptr, 10)};
    Order current, jobs(shop.jobs);
    std::iota(jobs.begin(), jobs.end(), 0);
    auto work = [&](int job) {
        return std::accumulate(shop.time[job].begin(), shop.time[job].end(), 0);
    };
    std::stable_sort(jobs.begin(), jobs.end(), [&](int a, int b) { return work(a) > work(b); });
    int makespan = rebuild(current, jobs, shop, random);
    while (true) {  // until the shop's budget is spent
        Order order = current;
        Order removed = destroy(order, shop, random);
        int candidate = rebuild(order, removed, shop, random);
        if (accept(candidate, makespan, shop, random)) current = order, makespan = candidate;
    }
}
