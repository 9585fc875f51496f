/** Checks of the network between nodes. */
@NullMarked
package dev.gputopo.diagnosis.check.network;

import org.jspecify.annotations.NullMarked;
