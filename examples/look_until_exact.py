"""Moves a simulated camera to where each answer asks, until a count is exact.

python examples/look_until_exact.py --scene 3
"""

import argparse

import worldflow


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--scene", type=int, default=0)
    parser.add_argument("--category", help="by default, the one that the scene has most of")
    parser.add_argument("--max-views", type=int, default=10)
    arguments = parser.parse_args()

    simulator, table = worldflow.Simulator(index=arguments.scene), worldflow.load().begin()
    truth = simulator.truth()
    category = arguments.category or max(truth, key=truth.__getitem__)
    frame = simulator.random_view()
    for _ in range(arguments.max_views):
        label = table.add(**frame)
        answer = table.ask(f"How many {category} are on the table?")
        print(f"{label}: {category}: {answer}")
        if answer.counts[category].exact or not answer.next_view or not answer.next_view.pose:
            break
        frame = simulator.view_from(answer.next_view.pose)
    print(f"The truth is {truth.get(category, 0)}.")


if __name__ == "__main__":
    main()
