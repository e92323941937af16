namespace KerasCompat;

/// <summary>
/// Unicode's extended grapheme clusters, by the table of the export. Flags and Korean syllables are left in
/// parts, since two such parts are already too long for <see cref="PrecompiledRules"/> to take together.
/// </summary>
internal sealed class Graphemes(CodeTable<int> kinds)
{
    private const int Joiner = 0x200D;

    [Flags]
    private enum Kind
    {
        Attaches = 1,
        Prepends = 2,
        Control = 4,
        Picture = 8,
        ExtendsPicture = 16,
        Consonant = 32,
        ExtendsConsonant = 64,
        LinksConsonants = 128,
    }

    public int LengthOfFirst(ReadOnlySpan<Symbol> text)
    {
        if (text is [{ Code: '\r' }, { Code: '\n' }, ..])
        {
            return 2;
        }

        bool inPicture = false, inConsonant = false, isLinked = false;
        for (int length = 1; length < text.Length; length++)
        {
            Kind last = (Kind)kinds[text[length - 1].Code], next = (Kind)kinds[text[length].Code];
            bool joinsPictures = inPicture && text[length - 1].Code == Joiner;
            inPicture = last.HasFlag(Kind.Picture) || (inPicture && last.HasFlag(Kind.ExtendsPicture));
            isLinked = inConsonant && last.HasFlag(Kind.ExtendsConsonant) && (isLinked || last.HasFlag(Kind.LinksConsonants));
            inConsonant = last.HasFlag(Kind.Consonant) || (inConsonant && last.HasFlag(Kind.ExtendsConsonant));
            bool joins = next.HasFlag(Kind.Attaches) || last.HasFlag(Kind.Prepends)
                || (joinsPictures && next.HasFlag(Kind.Picture)) || (isLinked && next.HasFlag(Kind.Consonant));
            if (!joins || (last | next).HasFlag(Kind.Control))
            {
                return length;
            }
        }

        return text.Length;
    }
}
