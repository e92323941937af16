using System.Text;

namespace KerasCompat;

/// <summary>A code point, and the part of the caller's string that it came from.</summary>
internal readonly record struct Symbol(int Code, int Start, int End)
{
    /// <summary>Unicode's White_Space, which no version since 6.3 has changed.</summary>
    public bool IsSpace => Code <= char.MaxValue && char.IsWhiteSpace((char)Code);

    /// <summary>A lone surrogate becomes U+FFFD.</summary>
    public static List<Symbol> Read(string text)
    {
        List<Symbol> symbols = new(text.Length);
        for (int at = 0; at < text.Length;)
        {
            Rune.DecodeFromUtf16(text.AsSpan(at), out Rune rune, out int used);
            symbols.Add(new(rune.Value, at, at += used));
        }

        return symbols;
    }

    /// <summary>Adds a text that stands for all of <paramref name="source"/>.</summary>
    public static void Replace(ReadOnlySpan<Symbol> source, ReadOnlySpan<char> text, List<Symbol> result)
    {
        foreach (Rune rune in text.EnumerateRunes())
        {
            result.Add(new(rune.Value, source[0].Start, source[^1].End));
        }
    }
}

/// <summary>An id, and the part of the caller's string that it stands for.</summary>
internal readonly record struct Token(int Id, int Start, int End, bool StartsWord = false)
{
    public Token(int id, ReadOnlySpan<Symbol> source)
        : this(id, source[0].Start, source[^1].End)
    {
    }
}
