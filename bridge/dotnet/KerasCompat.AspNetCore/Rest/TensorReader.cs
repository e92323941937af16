using System.Globalization;
using System.Numerics;
using System.Runtime.InteropServices;
using System.Text;
using System.Text.Json;

namespace KerasCompat.AspNetCore;

/// <summary>Makes an input's array from nested JSON lists. What does not fit throws an <see cref="ArgumentException"/> that names the input.</summary>
internal sealed class TensorReader(TensorSpec spec)
{
    private const int MostShown = 40;

    private delegate bool Parser<T>(JsonElement value, out T result);

    /// <summary>Whether it is <c>{"b64": "..."}</c>, which is one value, unlike any other object.</summary>
    public static bool IsBinary(JsonElement value) =>
        value.ValueKind == JsonValueKind.Object && value.GetPropertyCount() == 1 && value.TryGetProperty("b64", out JsonElement text) && text.ValueKind == JsonValueKind.String;

    /// <summary>A value as the caller wrote it, cut short.</summary>
    public static string Shown(JsonElement value)
    {
        ReadOnlySpan<byte> raw = JsonMarshal.GetRawUtf8Value(value);
        string text = Encoding.UTF8.GetString(raw[..Math.Min(raw.Length, MostShown)]).Replace(RequestBody.NaN, "NaN").Replace(RequestBody.Infinity, "Infinity");
        return raw.Length > MostShown ? $"{text}..." : text;
    }

    /// <summary>The whole input.</summary>
    public NDArray Read(JsonElement tensor) => Read([tensor], ShapeOf(tensor), firstAxis: 0);

    /// <summary>The input that has these rows, of which there is at least one.</summary>
    public NDArray Read(IReadOnlyList<JsonElement> rows) => Read(rows, [rows.Count, .. ShapeOf(rows[0])], firstAxis: 1);

    private static int[] ShapeOf(JsonElement value) =>
        value.ValueKind != JsonValueKind.Array ? [] : value.GetArrayLength() is > 0 and int length ? [length, .. ShapeOf(value[0])] : [0];

    private static bool TryBool(JsonElement value, out bool result) => (result = value.ValueKind == JsonValueKind.True) || value.ValueKind == JsonValueKind.False;

    /// <summary>It may be written 3.0, as a data frame would, but not 3.5.</summary>
    private static bool TryInteger<T>(JsonElement value, out T result)
        where T : struct, IBinaryInteger<T>
    {
        ReadOnlySpan<byte> text = JsonMarshal.GetRawUtf8Value(value);
        return T.TryParse(text, NumberStyles.Float, CultureInfo.InvariantCulture, out result) && !Ascii.Equals(text, RequestBody.NaN);
    }

    /// <summary>A number that is too large for the type is refused, not made infinite.</summary>
    private static bool TryFloat<T>(JsonElement value, out T result)
        where T : struct, IFloatingPointIeee754<T>
    {
        ReadOnlySpan<byte> text = JsonMarshal.GetRawUtf8Value(value);
        return T.TryParse(Ascii.Equals(text, RequestBody.NaN) ? "NaN"u8 : text, NumberStyles.Float, CultureInfo.InvariantCulture, out result)
            && (!T.IsInfinity(result) || Ascii.Equals(text.TrimStart((byte)'-'), RequestBody.Infinity));
    }

    private static bool TryString(JsonElement value, out string result)
    {
        try
        {
            result = IsBinary(value) ? BinaryText.FromBytes(FromBase64(value.GetProperty("b64").GetString()!)) : value.GetString()!;
            return result is not null;
        }
        catch (Exception error) when (error is FormatException or InvalidOperationException)
        {
            result = "";
            return false;
        }
    }

    /// <summary>Either alphabet, with or without padding.</summary>
    private static byte[] FromBase64(string text) => System.Buffers.Text.Base64Url.DecodeFromChars(text.Replace('+', '-').Replace('/', '_'));

    private NDArray Read(IReadOnlyList<JsonElement> parts, int[] shape, int firstAxis)
    {
        NDArray array = spec.DType.Name switch
        {
            "float32" => Collect<float>(TryFloat),
            "float64" => Collect<double>(TryFloat),
            "float16" => Collect<Half>(TryFloat),
            "int8" => Collect<sbyte>(TryInteger),
            "int16" => Collect<short>(TryInteger),
            "int32" => Collect<int>(TryInteger),
            "int64" => Collect<long>(TryInteger),
            "uint8" => Collect<byte>(TryInteger),
            "uint16" => Collect<ushort>(TryInteger),
            "uint32" => Collect<uint>(TryInteger),
            "uint64" => Collect<ulong>(TryInteger),
            "bool" => Collect<bool>(TryBool),
            "string" => Collect<string>(TryString),
            _ => throw new ArgumentException($"The input \"{spec.Name}\" is {spec.DType}, which JSON cannot carry."),
        };

        // Keras gives one number or text the shape (None, 1), and callers leave its brackets out.
        return spec.Shape?.Rank == shape.Length + 1 && shape.Length > 0 && spec.Shape[^1] == 1 ? array.Reshape([.. shape, 1]) : array;

        NDArray Collect<T>(Parser<T> parse)
        {
            List<T> values = []; // not sized by the shape, which only the first rows vouch for
            foreach (JsonElement part in parts)
            {
                Add(part, shape.AsSpan(firstAxis), parse, values);
            }

            return new(spec.DType, values.ToArray(), Layout.RowMajor(shape));
        }
    }

    private void Add<T>(JsonElement value, ReadOnlySpan<int> shape, Parser<T> parse, List<T> values)
    {
        bool isList = value.ValueKind == JsonValueKind.Array;
        if (isList == shape.IsEmpty || (isList && value.GetArrayLength() != shape[0]))
        {
            throw new ArgumentException(
                $"The rows of the input \"{spec.Name}\" differ in length. Expected {(shape.IsEmpty ? "one value" : $"a list of {shape[0]}")}. Received: {Shown(value)}.");
        }

        if (!isList)
        {
            values.Add(parse(value, out T parsed) ? parsed : throw new ArgumentException(
                $"The input \"{spec.Name}\" holds {Shown(value)}, which is not {(IsBinary(value) && spec.DType == DType.String ? "valid base64" : spec.DType.Name)}."));
            return;
        }

        foreach (JsonElement item in value.EnumerateArray())
        {
            Add(item, shape[1..], parse, values);
        }
    }
}
