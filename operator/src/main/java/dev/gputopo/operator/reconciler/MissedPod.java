package dev.gputopo.operator.reconciler;

/** A pod that is bound to a node, but did not get that node's settings. */
record MissedPod(String namespace, String name, String uid, String policy) {}
