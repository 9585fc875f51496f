/** Plans and grades all-reduces between nodes. It runs none itself. */
@NullMarked
package dev.gputopo.core.network;

import org.jspecify.annotations.NullMarked;
