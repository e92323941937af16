using System.Text.Json;

namespace KerasCompat;

/// <summary>Finds the tokens, such as [SEP], that stand for themselves wherever a text holds them.</summary>
internal sealed class AddedTokens
{
    private readonly Trie contents = new();
    private readonly List<(int Id, bool IsWholeWord, bool TakesLeft, bool TakesRight)> tokens = [];
    private readonly CodeTable<int>? wordCharacters;

    public AddedTokens(IEnumerable<JsonElement> added, Func<string, string> asMatched, CodeTable<int>? wordCharacters)
    {
        this.wordCharacters = wordCharacters;
        foreach (JsonElement token in added)
        {
            string content = asMatched(token.Text("content"));
            (contents[contents.Reach(content)], Longest) = (tokens.Count, Math.Max(Longest, content.Length));
            tokens.Add((token.Integer("id"), token.Flag("single_word"), token.Flag("lstrip"), token.Flag("rstrip")));
        }
    }

    public int Longest { get; }

    /// <summary>The first token at or after a place, with the spaces that it takes in. With none, it is empty and at the end.</summary>
    public (int Start, int End, int Id) Next(ReadOnlySpan<Symbol> text, int from)
    {
        for (int start = from; tokens.Count > 0 && start < text.Length; start++)
        {
            (int length, int found) = contents.Longest(Trie.Root, text[start..]);
            if (length == 0)
            {
                continue;
            }

            (int id, bool isWholeWord, bool takesLeft, bool takesRight) = tokens[found];
            int end = start + length;
            if (isWholeWord && (IsInWord(text, start - 1) || IsInWord(text, end)))
            {
                start = end - 1;
                continue;
            }

            while (takesLeft && start > from && text[start - 1].IsSpace)
            {
                start--;
            }

            while (takesRight && end < text.Length && text[end].IsSpace)
            {
                end++;
            }

            return (start, end, id);
        }

        return (text.Length, text.Length, Trie.None);
    }

    private bool IsInWord(ReadOnlySpan<Symbol> text, int at) => at >= 0 && at < text.Length && wordCharacters?[text[at].Code] == 1;
}
