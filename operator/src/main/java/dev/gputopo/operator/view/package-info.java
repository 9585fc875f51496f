/** The cluster as planning reads it: from a cache, from the API server or from files. */
@NullMarked
package dev.gputopo.operator.view;

import org.jspecify.annotations.NullMarked;
