/** The test between nodes: how its nodes meet, and how node 0 leads the rounds. */
@NullMarked
package dev.gputopo.agent.probe.network;

import org.jspecify.annotations.NullMarked;
