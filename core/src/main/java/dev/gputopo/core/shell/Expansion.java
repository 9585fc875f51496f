package dev.gputopo.core.shell;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Turns words into arguments: expansion, splitting and the removal of quotes. */
final class Expansion {
  private final MappedText script;
  private final Scope scope;
  private final ExpansionBudget budget;
  private final List<Field> fields = new ArrayList<>();
  private @Nullable MappedText open;

  private Expansion(MappedText script, Scope scope, ExpansionBudget budget) {
    this.script = script;
    this.scope = scope;
    this.budget = budget;
  }

  static List<Field> ofArguments(
      List<Word> words, MappedText script, Scope scope, ExpansionBudget budget) {
    var expansion = new Expansion(script, scope, budget);
    for (Word word : words) {
      int before = expansion.fields.size();
      word.parts().forEach(part -> expansion.add(part, true));
      expansion.close();
      // A word that expands to nothing adds no field, so the previous field keeps its gap.
      if (expansion.fields.size() > before) {
        expansion.fields.add(
            new Field(expansion.fields.removeLast().text(), script.gapAt(word.end())));
      }
    }
    return expansion.fields;
  }

  static String ofAssignment(Word word, MappedText script, Scope scope, ExpansionBudget budget) {
    var expansion = new Expansion(script, scope, budget);
    word.parts().forEach(part -> expansion.add(part, false));
    return expansion.current().toString();
  }

  private void add(Word.Part part, boolean splits) {
    switch (part) {
      case Word.Text(int start, int end, boolean quoted) -> {
        MappedText field = current();
        budget.spend(end - start);
        for (int i = start; i < end; i++) {
          field.append(script.charAt(i), gap(i + 1, quoted));
        }
      }
      case Word.Computed(int end, boolean quoted) ->
          current().append(MappedText.UNKNOWN, gap(end, quoted));
      case Word.Array array -> current().append(MappedText.UNKNOWN, gap(array.end(), true));
      case Word.Parameter parameter -> {
        Optional<List<String>> all = scope.listOf(parameter);
        if (all.isPresent() && splits && parameter.quoted() && parameter.keepsItemsApart()) {
          addEach(all.get(), gap(parameter.end(), true));
        } else {
          String value =
              all.map(values -> String.join(" ", values)).orElseGet(() -> scope.valueOf(parameter));
          addValue(value, gap(parameter.end(), parameter.quoted()), splits && !parameter.quoted());
        }
      }
    }
  }

  private void addEach(List<String> values, int gapAtEnd) {
    for (int i = 0; i < values.size(); i++) {
      if (i > 0) {
        close();
      }
      addValue(values.get(i), i == values.size() - 1 ? gapAtEnd : MappedText.NOWHERE, false);
    }
  }

  private void addValue(String value, int gapAtEnd, boolean splits) {
    budget.spend(value.length() + 1);
    if (!splits) {
      current().append(value, gapAtEnd);
      return;
    }
    for (int i = 0; i < value.length(); i++) {
      if (" \t\n".indexOf(value.charAt(i)) >= 0) {
        close();
      } else {
        current().append(value.charAt(i), MappedText.NOWHERE);
      }
    }
  }

  /**
   * Returns the manifest position for an offset inside quotes, and NOWHERE outside them. Only
   * inside quotes can a space be added to an argument without splitting it.
   */
  private int gap(int offset, boolean quoted) {
    return quoted ? script.gapAt(offset) : MappedText.NOWHERE;
  }

  private MappedText current() {
    if (open == null) {
      budget.spend(ExpansionBudget.PER_ARGUMENT);
      open = new MappedText();
    }
    return open;
  }

  private void close() {
    if (open != null) {
      fields.add(new Field(open, MappedText.NOWHERE));
      open = null;
    }
  }
}
