using System.Text.Json;

namespace KerasCompat;

/// <summary>The length of the word that begins a text, which is not empty. A word of spaces may be dropped.</summary>
internal delegate (int Length, bool IsDropped) Splitter(ReadOnlySpan<Symbol> text);

internal static class Splitters
{
    // Two of the classes in unicode_tables.word_classes.
    private const int Space = 1, Alone = 2;

    private const int AnySpace = -1;

    public static Splitter Read(JsonElement splitter) => splitter.Text("type") switch
    {
        "none" => text => (text.Length, false),
        "before" => Before(splitter.Code("mark")),
        "classes" => ByClass(splitter.GetProperty("classes").Table()),
        "gpt2" => Gpt2(splitter.GetProperty("classes").Table()),
        _ => throw splitter.Unknown(),
    };

    private static Splitter Before(int mark) => text =>
    {
        int length = 1;
        while (length < text.Length && text[length].Code != mark)
        {
            length++;
        }

        return (length, false);
    };

    private static Splitter ByClass(CodeTable<int> classes) => text =>
    {
        int kind = classes[text[0].Code], length = 1;
        while (kind != Alone && length < text.Length && classes[text[length].Code] == kind)
        {
            length++;
        }

        return (length, kind == Space);
    };

    /// <summary>An English contraction, or a run of letters, numbers, other symbols or spaces. A run takes the one space before it.</summary>
    private static Splitter Gpt2(CodeTable<int> classes)
    {
        return text => text switch
        {
            [{ Code: '\'' }, { Code: 's' or 't' or 'm' or 'd' }, ..] => (2, false),
            [{ Code: '\'' }, { Code: 'r' or 'v' }, { Code: 'e' }, ..] or [{ Code: '\'' }, { Code: 'l' }, { Code: 'l' }, ..] => (3, false),
            [{ Code: ' ' }, { IsSpace: false }, ..] => (1 + Run(text[1..]), false),
            _ => (Run(text), false),
        };

        int Run(ReadOnlySpan<Symbol> text)
        {
            int kind = KindOf(text[0]), length = 1;
            while (length < text.Length && KindOf(text[length]) == kind)
            {
                length++;
            }

            return kind == AnySpace && length > 1 && length < text.Length ? length - 1 : length;
        }

        int KindOf(Symbol symbol) => symbol.IsSpace ? AnySpace : classes[symbol.Code];
    }
}
