using System.Runtime.InteropServices;
using System.Text;

namespace KerasCompat;

/// <summary>Finds the pieces of a vocabulary that begin a text.</summary>
internal sealed class Trie
{
    public const int Root = 0, None = -1;

    private const long CodePoints = 0x110000;

    private readonly Dictionary<long, int> edges = [];
    private readonly List<int> values = [None];

    /// <summary>The value of the piece that ends at a node, or <see cref="None"/>.</summary>
    public int this[int node]
    {
        get => values[node];
        set => values[node] = value;
    }

    /// <summary>The node at which a piece ends, made if need be.</summary>
    public int Reach(string piece)
    {
        int node = Root;
        foreach (Rune rune in piece.EnumerateRunes())
        {
            ref int next = ref CollectionsMarshal.GetValueRefOrAddDefault(edges, (node * CodePoints) + rune.Value, out bool exists);
            if (!exists)
            {
                next = values.Count;
                values.Add(None);
            }

            node = next;
        }

        return node;
    }

    public bool TryStep(ref int node, int code) => edges.TryGetValue((node * CodePoints) + code, out node);

    /// <summary>The longest piece that goes on from a node with the start of the text. Its length is 0 if there is none.</summary>
    public (int Length, int Value) Longest(int node, ReadOnlySpan<Symbol> text)
    {
        (int, int) longest = (0, None);
        for (int i = 0; i < text.Length && TryStep(ref node, text[i].Code); i++)
        {
            longest = values[node] == None ? longest : (i + 1, values[node]);
        }

        return longest;
    }
}
