/** Reaching a cluster, and running a throw-away one. */
@NullMarked
package dev.gputopo.cli.cluster;

import org.jspecify.annotations.NullMarked;
