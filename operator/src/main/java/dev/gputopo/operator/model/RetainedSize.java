package dev.gputopo.operator.model;

import dev.gputopo.core.engine.EngineSpec;
import dev.gputopo.core.engine.OwnAllReduce;
import java.lang.reflect.Method;
import java.lang.reflect.RecordComponent;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Estimates the heap that a value keeps alive, by its objects as well as its characters. It walks
 * every component of a record, so a new field cannot escape a limit.
 */
public final class RetainedSize {
  private static final int OBJECT = 24;
  private static final int STRING = 40;
  private static final int COLLECTION = 64;
  private static final int ENTRY = 8;
  private static final int MAP_ENTRY = 40;

  private static final ClassValue<List<Method>> COMPONENTS =
      new ClassValue<>() {
        @Override
        protected List<Method> computeValue(Class<?> type) {
          return Stream.of(type.getRecordComponents())
              .filter(component -> !component.getType().isPrimitive())
              .map(RecordComponent::getAccessor)
              .filter(Method::trySetAccessible)
              .toList();
        }
      };

  private RetainedSize() {}

  /**
   * Returns the size in bytes. A value that is not text, a number, a record or a container of
   * values is assumed to be a shared constant, and counts as zero.
   */
  public static long of(@Nullable Object value) {
    return switch (value) {
      case null -> 0;
      case String text ->
          text.isEmpty()
              ? 0
              : STRING + text.length() * (text.chars().allMatch(letter -> letter < 256) ? 1L : 2L);
      case Optional<?> optional -> optional.isEmpty() ? 0 : OBJECT + of(optional.get());
      case Collection<?> items ->
          items.isEmpty() ? 0 : OBJECT + items.stream().mapToLong(item -> ENTRY + of(item)).sum();
      case Map<?, ?> map ->
          map.isEmpty()
              ? 0
              : COLLECTION
                  + map.entrySet().stream()
                      .mapToLong(entry -> MAP_ENTRY + of(entry.getKey()) + of(entry.getValue()))
                      .sum();
      case Number _ -> OBJECT;
      case EngineSpec _, OwnAllReduce _ -> 0;
      case Record record -> ofRecord(record);
      default -> 0;
    };
  }

  private static long ofRecord(Record record) {
    long size = OBJECT;
    for (Method component : COMPONENTS.get(record.getClass())) {
      try {
        size += Integer.BYTES + of(component.invoke(record));
      } catch (ReflectiveOperationException e) {
        throw new IllegalStateException(e);
      }
    }
    return size;
  }
}
