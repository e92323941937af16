using System.Globalization;
using System.Text;

namespace KerasCompat;

/// <summary>Joins a token classifier's answers into entities.</summary>
internal static class Entities
{
    private const string Outside = "O";

    /// <param name="record">The model's tokenizer, or null if it has none. Pass the same string each time.</param>
    /// <param name="texts">Of any length.</param>
    /// <param name="classNames">Such as O, B-PER and I-PER.</param>
    /// <param name="predict">From texts to scores of shape (texts, tokens, classes).</param>
    /// <param name="grouping">Whether words or tokens get classes.</param>
    /// <param name="activation">As in <see cref="ClassScores"/>.</param>
    public static NamedEntity[][] Find(
        string? record, IEnumerable<string> texts, IReadOnlyList<string>? classNames, Func<NDArray, NDArray> predict,
        EntityGrouping grouping, string? activation)
    {
        string[] all = NDArray.From(Arguments.Required(texts).ToArray()).ToArray<string>();
        IReadOnlyList<string> names = ClassScores.Required(classNames);
        Tokenizer tokenizer = record is not null && TextRecord.Read(record) is [TextInput only]
            ? only.Tokenizer
            : throw new InvalidOperationException("FindEntities needs a pretrained model that takes one text.");
        List<Labelled>[] labelled = Array.ConvertAll(all, _ => new List<Labelled>());

        // Scores are padded to the longest text of a call, so many texts take several calls.
        foreach (Window[] windows in all.SelectMany((text, row) => Windows(tokenizer, text, row)).Chunk(256))
        {
            NDArray scores = predict(NDArray.From(Array.ConvertAll(windows, window => window.Text)));
            if (scores.Rank != 3 || scores.Shape[2] != names.Count)
            {
                throw new InvalidOperationException(
                    $"FindEntities needs scores of shape (texts, tokens, {names.Count}), but the model gives {scores.Shape}. For a class of the whole text, call Classify.");
            }

            foreach ((int i, Window window) in windows.Index())
            {
                labelled[window.Row].AddRange(Label(tokenizer, window, scores[i].Cast(DType.Float32), names, activation));
            }
        }

        return [.. all.Zip(labelled, (text, tokens) => Join(text, grouping == EntityGrouping.Words ? Words(text, tokens, tokenizer.KnowsWords) : tokens).ToArray())];
    }

    /// <summary>A text that is too long for the model is cut between words, so that none of it goes unread.</summary>
    private static IEnumerable<Window> Windows(Tokenizer tokenizer, string text, int row)
    {
        int room = Math.Max(tokenizer.Room - tokenizer.Tokenize(tokenizer.Prompt, "", tokenizer.Room).Count, 1), start = 0;
        while (tokenizer.Tokenize("", text.AsSpan(start), room + 1) is var tokens && tokens.Count > room)
        {
            // The prompt's last token may not join the text's first, so one place stays spare.
            int last = Math.Max(room - 1, 1), word = tokens.FindLastIndex(last, last, token => token.StartsWord);
            int length = tokens[word < 0 ? last : word].Start is > 0 and int cut ? cut : Math.Max(tokens[last].End, 1);
            yield return new(row, start, text.Substring(start, length));
            start += length;
        }

        yield return new(row, start, text[start..]);
    }

    private static IEnumerable<Labelled> Label(Tokenizer tokenizer, Window window, NDArray scores, IReadOnlyList<string> names, string? activation)
    {
        int prompt = tokenizer.Prompt.Length, shift = window.Start - prompt;
        foreach ((int i, Token token) in tokenizer.Tokenize(tokenizer.Prompt, window.Text, tokenizer.Room).Index())
        {
            if (token.Start >= prompt || token.End > prompt)
            {
                float[] chances = scores[tokenizer.FirstPosition + i].ToArray<float>();
                ClassScores.ToProbabilities(chances, activation);
                float best = chances.Max();
                yield return new(names[Array.IndexOf(chances, best)], best, Math.Max(token.Start, prompt) + shift, token.End + shift, token.StartsWord);
            }
        }
    }

    private static List<Labelled> Words(string text, List<Labelled> tokens, bool tokenizerKnowsWords)
    {
        List<Labelled> words = [];
        foreach (Labelled token in tokens)
        {
            if (words.Count == 0 || (tokenizerKnowsWords ? token.StartsWord : IsEdgeOfWord(text, words[^1], token)))
            {
                words.Add(token);
            }
            else
            {
                words[^1] = words[^1] with { End = token.End };
            }
        }

        return words;
    }

    /// <summary>At spaces and punctuation, and between any two tokens of a script that is written without spaces.</summary>
    private static bool IsEdgeOfWord(string text, Labelled word, Labelled next)
    {
        ReadOnlySpan<char> before = text.AsSpan(word.Start..word.End).TrimStart();
        if (before.IsEmpty || next.Start != word.End)
        {
            return next.StartsWord;
        }

        Rune.DecodeLastFromUtf16(before, out Rune left, out _);
        Rune.DecodeFromUtf16(text.AsSpan(next.Start), out Rune right, out _);
        return !Continues(left) || !Continues(right);

        // Thai to Burmese, Khmer, and the scripts of China and Japan.
        static bool Continues(Rune rune) =>
            rune.Value is not ((>= 0xE00 and < 0x10A0) or (>= 0x1780 and < 0x1800) or (>= 0x3000 and < 0xA000) or (>= 0x20000 and < 0x40000))
            && Rune.GetUnicodeCategory(rune) is <= UnicodeCategory.OtherNumber or UnicodeCategory.Format;
    }

    private static IEnumerable<NamedEntity> Join(string text, List<Labelled> parts)
    {
        for (int first = 0, next = 0; first < parts.Count; first = next)
        {
            string name = parts[next++].Name;
            while (next < parts.Count && parts[next].Name == name && !parts[next].Begins)
            {
                next++;
            }

            ReadOnlySpan<char> span = text.AsSpan(parts[first].Start..parts[next - 1].End).TrimStart();
            int start = parts[next - 1].End - span.Length, end = start + span.TrimEnd().Length;
            if (name != Outside && end > start)
            {
                yield return new(name, text[start..end], start, end, parts[first..next].Average(part => part.Probability));
            }
        }
    }

    private sealed record Window(int Row, int Start, string Text);

    private readonly record struct Labelled(string Class, float Probability, int Start, int End, bool StartsWord)
    {
        public string Name => Class is ['B' or 'I', '-', .. string rest] ? rest : Class;

        public bool Begins => Class is ['B', '-', ..];
    }
}
