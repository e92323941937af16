using System.Runtime.InteropServices;
using System.Text;
using System.Text.Json;

namespace KerasCompat;

/// <summary>RoBERTa's way to cut a word: from its UTF-8 bytes, merge the neighbours that rank first until none do.</summary>
internal sealed class BytePairs
{
    private const int Merged = -1;

    private readonly int[] byteIds;
    private readonly Dictionary<(int Left, int Right), (int Rank, int Id)> merges = [];

    public BytePairs(JsonElement model)
    {
        byteIds = model.GetProperty("bytes").Integers() is { Length: 256 } ids ? ids : throw new FormatException("It lacks some bytes");
        foreach ((int rank, JsonElement merge) in model.Items("merges").Index())
        {
            merges[(merge[0].GetInt32(), merge[1].GetInt32())] = (rank, merge[2].GetInt32());
        }
    }

    /// <summary>A queue over a linked list keeps a very long word from taking quadratic time.</summary>
    public void Cut(ReadOnlySpan<Symbol> word, List<Token> tokens)
    {
        Span<Part> parts = CollectionsMarshal.AsSpan(Bytes(word));
        PriorityQueue<int, (int Rank, int Left)> queue = new(parts.Length);
        for (int left = 0; left < parts.Length; left++)
        {
            Offer(parts, left, queue);
        }

        while (queue.TryDequeue(out int left, out (int Rank, int) offered))
        {
            if (MergeAt(parts, left) is not (int rank, int id) || rank != offered.Rank)
            {
                continue; // one of the two has changed since
            }

            ref Part kept = ref parts[left], gone = ref parts[kept.Next];
            (kept.Token, kept.Next) = (new(id, kept.Token.Start, gone.Token.End), gone.Next);
            gone.Token = gone.Token with { Id = Merged };
            if (kept.Next < parts.Length)
            {
                parts[kept.Next].Previous = left;
            }

            Offer(parts, kept.Previous, queue);
            Offer(parts, left, queue);
        }

        for (int at = 0; at < parts.Length; at = parts[at].Next)
        {
            tokens.Add(parts[at].Token);
        }
    }

    private List<Part> Bytes(ReadOnlySpan<Symbol> word)
    {
        List<Part> parts = new(word.Length);
        Span<byte> utf8 = stackalloc byte[4];
        foreach (Symbol symbol in word)
        {
            foreach (byte value in utf8[..new Rune(symbol.Code).EncodeToUtf8(utf8)])
            {
                parts.Add(new(new(byteIds[value], symbol.Start, symbol.End), parts.Count - 1, parts.Count + 1));
            }
        }

        return parts;
    }

    private (int Rank, int Id)? MergeAt(Span<Part> parts, int left) =>
        left >= 0 && parts[left].Next < parts.Length && merges.TryGetValue((parts[left].Token.Id, parts[parts[left].Next].Token.Id), out (int, int) merge) ? merge : null;

    private void Offer(Span<Part> parts, int left, PriorityQueue<int, (int Rank, int Left)> queue)
    {
        if (MergeAt(parts, left) is (int rank, _))
        {
            queue.Enqueue(left, (rank, left));
        }
    }

    private record struct Part(Token Token, int Previous, int Next);
}
