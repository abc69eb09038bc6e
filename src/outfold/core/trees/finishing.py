"""Finish a draft: drop its weak splits, and give each leaf of several classes their shares."""

from outfold.core.arrays import AnyArray, FloatArray
from outfold.core.trees.compiled import routine
from outfold.core.trees.nodes import LEVEL_LIST, MIXED_LEAF, kind_of
from outfold.core.trees.partition import write_leaf
from outfold.core.trees.summary import load_classes
from outfold.core.trees.training import Training
from outfold.core.trees.workspace import Draft, Scratch


@routine
def copy_pruned(
    draft: Draft, strengths: FloatArray, penalty: float, scale: float, sources: AnyArray, pruned: Draft
) -> tuple[int, int]:
    """Copy the splits stronger than `penalty`. Returns the copy's numbers of nodes and extras."""
    sources[0] = 0
    index, n_nodes, used = 0, 1, 0
    while index < n_nodes:
        source = sources[index]
        old, new = draft.nodes[source], pruned.nodes[index]
        pruned.facts[index] = draft.facts[source]
        if old["child"] and strengths[source] > penalty:
            new["value"], new["child"], new["test"] = old["value"], n_nodes, old["test"]
            sources[n_nodes], sources[n_nodes + 1] = old["child"], old["child"] + 1
            n_nodes += 2
            if kind_of(old) == LEVEL_LIST:
                listed = draft.extras[int(old["value"]) :]
                new["value"] = used
                for place in range(int(listed[0]) + 1):
                    pruned.extras[used] = listed[place]
                    used += 1
        else:
            write_leaf(new, draft.facts[source]["estimate"] * scale)
        index += 1
    return n_nodes, used


@routine
def add_class_shares(training: Training, scratch: Scratch, draft: Draft, n_nodes: int, used: int) -> int:
    """Returns how many extras the tree then needs. Those past the draft's room are not written."""
    for index in range(n_nodes):
        node, fact = draft.nodes[index], draft.facts[index]
        if (node["child"] > 0) | (fact["risk"] == 0):
            continue
        rows = scratch.leaf_rows[fact["start"] : fact["end"]]
        leaf = load_classes(rows, training.target, scratch.weights, scratch.items, scratch.classes)
        present = scratch.classes[: max(leaf.n_labels, 2)]
        node["value"], node["child"], node["test"] = used, len(present), MIXED_LEAF
        pairs, n_others = draft.extras[used:], 0
        used += 2 * len(present)
        for label in range(len(present) if used <= len(draft.extras) else 0):
            is_other = present[label]["code"] != leaf.estimate
            n_others += is_other
            place = 2 * n_others * is_other
            pairs[place], pairs[place + 1] = present[label]["code"], present[label]["total"] / leaf.weight
    return used
