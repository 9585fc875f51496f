/** The names of one installation's objects, and which replica leads. */
@NullMarked
package dev.gputopo.operator.installation;

import org.jspecify.annotations.NullMarked;
