"""Insert each customer, in random order, where it adds the least distance and still fits."""

import numpy as np


def recreate(routes, removed, problem, progress, rng):
    distances, demands = problem.distances, problem.demands
    loads = [demands[route].sum() for route in routes]
    for customer in rng.permutation(removed).tolist():
        least, place = distances[0, customer] + distances[customer, 0], None
        for number, route in enumerate(routes):
            if loads[number] + demands[customer] <= problem.capacity:
                stops = np.array([0, *route, 0])
                before, after = stops[:-1], stops[1:]
                added = distances[before, customer] + distances[customer, after]
                added -= distances[before, after]
                if added[position := added.argmin()] <= least:
                    least, place = added[position], (number, position)
        if place is None:
            routes.append([customer])
            loads.append(demands[customer])
        else:
            routes[place[0]].insert(place[1], customer)
            loads[place[0]] += demands[customer]
    return routes
