using System.Text.Json;

namespace KerasCompat;

/// <summary>One step of cleaning a text. It adds what it makes to <paramref name="result"/>, which is empty.</summary>
internal delegate void Normalizer(ReadOnlySpan<Symbol> text, List<Symbol> result);

internal static class Normalizers
{
    private const int Itself = -1;

    public static Normalizer Read(JsonElement step) => step.Text("type") switch
    {
        "table" => Table(new(step.GetProperty("table"), JsonFields.Integers)),
        "sort_marks" => SortMarks(step.GetProperty("ranks").Table()),
        "compose" => Compose(step.Items("pairs").ToDictionary(pair => (pair[0].GetInt32(), pair[1].GetInt32()), pair => pair[2].GetInt32()), step.GetProperty("ranks").Table()),
        "precompiled" => new PrecompiledRules(step).Apply,
        "strip" => Strip(step.Flag("left"), step.Flag("right")),
        "replace" => Replace([.. Symbol.Read(step.Text("old")).Select(symbol => symbol.Code)], step.Text("new"), step.Flag("repeats")),
        _ => throw step.Unknown(),
    };

    private static Normalizer Table(CodeTable<int[]> replacements) => (text, result) =>
    {
        foreach (Symbol symbol in text)
        {
            foreach (int code in replacements[symbol.Code])
            {
                result.Add(code == Itself ? symbol : symbol with { Code = code });
            }
        }
    };

    /// <summary>Only the codes move, so the places in the caller's string stay in order.</summary>
    private static Normalizer SortMarks(CodeTable<int> ranks) => (text, result) =>
    {
        result.AddRange(text);
        for (int start = 0, end = 0; start < text.Length; start = ++end)
        {
            while (end < text.Length && ranks[text[end].Code] > 0)
            {
                end++;
            }

            if (end - start > 1)
            {
                foreach (Symbol mark in result[start..end].OrderBy(mark => ranks[mark.Code]))
                {
                    result[start] = result[start++] with { Code = mark.Code };
                }
            }
        }
    };

    /// <summary>Of a decomposed text. A code joins the last base, unless a base or a mark of its own rank stands between.</summary>
    private static Normalizer Compose(Dictionary<(int Base, int Added), int> composed, CodeTable<int> ranks) => (text, result) =>
    {
        int lastBase = -1;
        foreach (Symbol symbol in text)
        {
            int rank = ranks[symbol.Code];
            if (lastBase >= 0 && (lastBase == result.Count - 1 || ranks[result[^1].Code] < rank) && composed.TryGetValue((result[lastBase].Code, symbol.Code), out int code))
            {
                result[lastBase] = result[lastBase] with { Code = code };
                result[^1] = result[^1] with { End = symbol.End };
                continue;
            }

            lastBase = rank == 0 ? result.Count : lastBase;
            result.Add(symbol);
        }
    };

    private static Normalizer Strip(bool left, bool right) => (text, result) =>
    {
        while (left && text is [{ IsSpace: true }, ..])
        {
            text = text[1..];
        }

        while (right && text is [.., { IsSpace: true }])
        {
            text = text[..^1];
        }

        result.AddRange(text);
    };

    /// <summary>With <paramref name="repeats"/>, a match takes in any more of its last character.</summary>
    private static Normalizer Replace(int[] old, string replacement, bool repeats) => (text, result) =>
    {
        while (!text.IsEmpty)
        {
            int length = 0;
            while (length < text.Length && (length < old.Length || repeats) && text[length].Code == old[Math.Min(length, old.Length - 1)])
            {
                length++;
            }

            if (length >= old.Length)
            {
                Symbol.Replace(text[..length], replacement, result);
                text = text[length..];
            }
            else
            {
                result.Add(text[0]);
                text = text[1..];
            }
        }
    };

    /// <summary>Marks the spaces, and the start, as SentencePiece and some byte-level tokenizers do.</summary>
    /// <param name="text">What lies between two added tokens.</param>
    /// <param name="result">Empty.</param>
    /// <param name="mark">What stands for a space.</param>
    /// <param name="marksStart">Whether the first word gets a mark too.</param>
    /// <param name="splits">Whether white space of any kind and length only parts words, each of which gets a mark.</param>
    public static void MarkSpaces(ReadOnlySpan<Symbol> text, List<Symbol> result, int mark, bool marksStart, bool splits)
    {
        bool needsMark = marksStart;
        foreach (Symbol symbol in text)
        {
            if (splits && symbol.IsSpace)
            {
                needsMark = true;
                continue;
            }

            int code = symbol.Code == ' ' ? mark : symbol.Code;
            if (needsMark && code != mark)
            {
                result.Add(new(mark, symbol.Start, symbol.Start));
            }

            result.Add(symbol with { Code = code });
            needsMark = false;
        }
    }
}
