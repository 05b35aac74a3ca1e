#include "shop.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

std::uint64_t Random::next() {  // SplitMix64
    std::uint64_t z = state += 0x9E3779B97F4A7C15;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
    return z ^ (z >> 31);
}

int Random::below(int n) { return next() % n; }

double Random::uniform() { return (next() >> 11) * 0x1p-53; }

Shop::Shop(const char* path, long budget) : budget(budget) {
    std::FILE* file = std::fopen(path, "r");
    if (!file || std::fscanf(file, "%d %d", &jobs, &machines) != 2) std::exit(2);
    time.assign(jobs, std::vector<int>(machines));
    mean_time = 0;
    for (int m = 0; m < machines; m++)
        for (auto& job : time) {
            if (std::fscanf(file, "%d", &job[m]) != 1) std::exit(2);
            mean_time += double(job[m]) / jobs / machines;
        }
    std::fclose(file);
}

Insertion Shop::best_insertion(const Order& order, int job) {
    const int n = order.size(), w = machines;
    heads.assign((n + 1) * w, 0);
    tails.assign((n + 1) * w, 0);
    makespans.resize(n + 1);
    for (int i = 0; i < n; i++) {
        const int *first = time.at(order[i]).data(), *last = time.at(order[n - 1 - i]).data();
        int head = 0, tail = 0;
        for (int m = 0, k = w - 1; m < w; m++, k--) {
            heads[(i + 1) * w + m] = head = std::max(head, heads[i * w + m]) + first[m];
            tails[(n - 1 - i) * w + k] = tail = std::max(tail, tails[(n - i) * w + k]) + last[k];
        }
    }
    const int* own = time.at(job).data();
    for (int i = 0; i <= n; i++) {
        int end = 0, longest = 0;
        for (int m = 0; m < w; m++) {
            end = std::max(end, heads[i * w + m]) + own[m];
            longest = std::max(longest, end + tails[i * w + m]);
        }
        makespans[i] = longest;
    }
    const int position = std::min_element(makespans.begin(), makespans.end()) - makespans.begin();
    spend(order, position, job, makespans[position]);
    return {position, makespans[position]};
}

int Shop::makespan(const Order& order) {
    std::vector<int> ends(machines);
    for (int job : order)
        for (int m = 0, end = 0; m < machines; m++)
            ends[m] = end = std::max(end, ends[m]) + time.at(job)[m];
    spend(order, 0, -1, ends.back());
    return ends.back();
}

void Shop::spend(const Order& order, int position, int job, int makespan) {
    if (int(order.size()) + (job >= 0) == jobs && makespan < best) {
        best = makespan, best_order = order, found_at = used, improvements++;
        if (job >= 0) best_order.insert(best_order.begin() + position, job);
    }
    if (++used < budget) return;
    for (int each : best_order) std::printf("%d ", each);
    std::printf("\n%ld %.3f\n", improvements, double(found_at) / budget);
    std::exit(0);
}
