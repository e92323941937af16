using System.Text.Json;

namespace KerasCompat;

/// <summary>BERT's way to cut a word: the longest piece first. A word that cannot be cut is unknown as a whole.</summary>
internal sealed class WordPiece
{
    private readonly Trie pieces = new();
    private readonly int unknown, longestWord, afterPrefix;

    public WordPiece(JsonElement model)
    {
        foreach (JsonProperty piece in model.GetProperty("pieces").EnumerateObject())
        {
            pieces[pieces.Reach(piece.Name)] = piece.Value.GetInt32();
        }

        (unknown, longestWord, afterPrefix) = (model.Integer("unknown"), model.Integer("longest_word"), pieces.Reach(model.Text("prefix")));
    }

    public void Cut(ReadOnlySpan<Symbol> word, List<Token> tokens)
    {
        int first = tokens.Count;
        for (int at = 0; at < word.Length;)
        {
            (int length, int id) = pieces.Longest(at == 0 ? Trie.Root : afterPrefix, word[at..]);
            if (length == 0 || word.Length > longestWord)
            {
                tokens.RemoveRange(first, tokens.Count - first);
                tokens.Add(new(unknown, word));
                return;
            }

            tokens.Add(new(id, word.Slice(at, length)));
            at += length;
        }
    }
}
