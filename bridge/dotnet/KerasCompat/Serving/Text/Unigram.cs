using System.Text.Json;

namespace KerasCompat;

/// <summary>SentencePiece's way to cut a word: the pieces with the best sum of scores.</summary>
internal sealed class Unigram
{
    private const double UnknownPenalty = 10;

    private readonly Trie pieces = new();
    private readonly double[] scores;
    private readonly double unknownScore;
    private readonly int unknown;

    public Unigram(JsonElement model)
    {
        scores = [.. model.Items("scores").Select(score => score.GetDouble())];
        (unknown, unknownScore) = (model.Integer("unknown"), scores.Min() - UnknownPenalty);
        foreach ((JsonElement piece, int id) in model.Items("pieces").Zip(Enumerable.Range(0, scores.Length)))
        {
            pieces[pieces.Reach(piece.GetString() ?? "")] = id;
        }
    }

    public void Cut(ReadOnlySpan<Symbol> word, List<Token> tokens)
    {
        var best = new Ending[word.Length + 1];
        for (int start = 0; start < word.Length; start++)
        {
            bool isKnown = false;
            for (int end = start + 1, node = Trie.Root; end <= word.Length && pieces.TryStep(ref node, word[end - 1].Code); end++)
            {
                if (pieces[node] is not Trie.None and int id)
                {
                    best[end] = best[end].Or(new(best[start].Score + scores[id], end - start, id));
                    isKnown |= end == start + 1;
                }
            }

            if (!isKnown)
            {
                best[start + 1] = best[start + 1].Or(new(best[start].Score + unknownScore, 1, unknown));
            }
        }

        int first = tokens.Count;
        for (int end = word.Length; end > 0;)
        {
            int id = best[end].Id, start = end - best[end].Length;
            while (id == unknown && start > 0 && best[start].Id == unknown)
            {
                start -= best[start].Length; // unknown neighbours are one token
            }

            tokens.Add(new(id, word[start..end]));
            end = start;
        }

        tokens.Reverse(first, tokens.Count - first);
    }

    /// <summary>The best way to reach a place, by its last piece.</summary>
    private readonly record struct Ending(double Score, int Length, int Id)
    {
        public Ending Or(Ending other) => Length == 0 || other.Score > Score ? other : this;
    }
}
