"""Your own features for IW and HIW. python -m examples.own_features

A corridor has a key at its far end and a door at its start. The way back passes only cells that
have been seen, so IW(1) prunes it. Width 2 finds it, and so does a high level that sees the key.
"""

from hiw.planning.standalone import Level, Plan, plan

LENGTH = 12
State = tuple[int, bool]  # The cell, and whether the key is held.


def step(state: State, action: int) -> tuple[State, float, bool]:
    cell = min(max(state[0] + (-1, 1)[action], 0), LENGTH)
    has_key = state[1] or cell == LENGTH
    is_open = has_key and cell == 0
    return (cell, has_key), float(is_open), is_open


def cell_and_key(state: State) -> list[tuple[str, int]]:
    return [("cell", state[0]), ("key", state[1])]


def main() -> dict[str, Plan]:
    start, key = (0, False), Level(lambda state: [state[1]])
    plans = {
        "IW(1)": plan(start, step, 2, Level(cell_and_key)),
        "IW(2)": plan(start, step, 2, Level(cell_and_key, width=2)),
        "HIW(1,1)": plan(start, step, 2, Level(cell_and_key, "RolloutIW"), high=key),
    }
    for name, found in plans.items():
        print(f"{name}: reward {found.reward:g}, {len(found.actions)} actions, {found.nodes} nodes")
    return plans


if __name__ == "__main__":
    main()
