using System.Buffers.Binary;
using System.Runtime.InteropServices;
using System.Text;
using System.Text.Json;

namespace KerasCompat;

/// <summary>
/// SentencePiece's rules, applied as the tokenizers library applies them: to a short grapheme cluster as a whole,
/// and otherwise to each code point. They are a double-array trie over UTF-8, and then the replacements.
/// </summary>
internal sealed class PrecompiledRules
{
    private const int LongestCluster = 5; // in bytes
    private const uint IsValue = 1u << 31, HasLeaf = 1 << 8, IsFar = 1 << 9;

    private readonly uint[] units;
    private readonly byte[] replacements;
    private readonly Graphemes graphemes;

    public PrecompiledRules(JsonElement step)
    {
        byte[] rules = step.GetProperty("rules").GetBytesFromBase64();
        int size = BinaryPrimitives.ReadInt32LittleEndian(rules);
        units = MemoryMarshal.Cast<byte, uint>(rules.AsSpan(sizeof(int), size)).ToArray();
        replacements = rules[(sizeof(int) + size)..];
        graphemes = new(step.GetProperty("graphemes").Table());
    }

    public void Apply(ReadOnlySpan<Symbol> text, List<Symbol> result)
    {
        while (!text.IsEmpty)
        {
            ReadOnlySpan<Symbol> cluster = text[..graphemes.LengthOfFirst(text)];
            text = text[cluster.Length..];
            if (cluster.Length > 1 && TryReplace(cluster, result))
            {
                continue;
            }

            foreach (ref readonly Symbol symbol in cluster)
            {
                if (!TryReplace(new(in symbol), result))
                {
                    result.Add(symbol);
                }
            }
        }
    }

    private static uint Offset(uint unit) => unit >> 10 << ((unit & IsFar) == 0 ? 0 : 8);

    /// <summary>The shortest rule that begins the cluster replaces all of it.</summary>
    private bool TryReplace(ReadOnlySpan<Symbol> cluster, List<Symbol> result)
    {
        Span<byte> utf8 = stackalloc byte[LongestCluster];
        int length = 0;
        foreach (Symbol symbol in cluster)
        {
            if (!new Rune(symbol.Code).TryEncodeToUtf8(utf8[length..], out int written))
            {
                return false;
            }

            length += written;
        }

        uint at = Offset(units[0]);
        foreach (byte label in utf8[..length])
        {
            at ^= label;
            if (label == 0 || at >= units.Length || (units[at] & (IsValue | 0xFF)) != label)
            {
                return false;
            }

            uint unit = units[at];
            at ^= Offset(unit);
            if ((unit & HasLeaf) != 0)
            {
                ReadOnlySpan<byte> rest = replacements.AsSpan((int)(units[at] & ~IsValue));
                Symbol.Replace(cluster, Encoding.UTF8.GetString(rest[..rest.IndexOf((byte)0)]), result);
                return true;
            }
        }

        return false;
    }
}
