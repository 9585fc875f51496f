/** Finds the containers that were given GPUs of different meshes. */
@NullMarked
package dev.gputopo.agent.allocation;

import org.jspecify.annotations.NullMarked;
