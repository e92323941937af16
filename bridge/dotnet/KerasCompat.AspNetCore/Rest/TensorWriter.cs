using System.Globalization;
using System.Numerics;
using System.Text.Json;

namespace KerasCompat.AspNetCore;

/// <summary>Writes an output as nested JSON lists, whole or a row at a time.</summary>
internal sealed class TensorWriter(Utf8JsonWriter json, string name, NDArray array)
{
    private readonly Array values = array.Flat();
    private readonly bool isBinary = name.EndsWith("_bytes", StringComparison.Ordinal);
    private int position;

    public void WriteAll() => Write(array.Layout.Dimensions);

    public void WriteNextRow() => Write(array.Layout.Dimensions.AsSpan(1));

    private void Write(ReadOnlySpan<int> shape)
    {
        if (shape.IsEmpty)
        {
            WriteValue(position++);
            return;
        }

        json.WriteStartArray();
        for (int i = 0; i < shape[0]; i++)
        {
            Write(shape[1..]);
        }

        json.WriteEndArray();
    }

    private void WriteValue(int index)
    {
        switch (values)
        {
            case float[] numbers:
                WriteFloat(numbers[index]);
                break;
            case double[] numbers:
                WriteFloat(numbers[index]);
                break;
            case Half[] numbers:
                WriteFloat((float)numbers[index]);
                break;
            case bool[] flags:
                json.WriteBooleanValue(flags[index]);
                break;
            case string[] texts when isBinary || BinaryText.IsBinary(texts[index]):
                json.WriteStartObject();
                json.WriteBase64String("b64", BinaryText.ToBytes(texts[index]));
                json.WriteEndObject();
                break;
            case string[] texts:
                json.WriteStringValue(texts[index]);
                break;
            case Complex[]:
                throw new ArgumentException($"The output \"{name}\" is complex, which JSON cannot carry.");
            default:
                json.WriteNumberValue(Convert.ToDecimal(values.GetValue(index), CultureInfo.InvariantCulture));
                break;
        }
    }

    /// <summary>The invariant culture spells NaN and Infinity as the protocol does. A whole number gets ".0", so that clients see a float.</summary>
    private void WriteFloat<T>(T number)
        where T : INumberBase<T>
    {
        Span<byte> text = stackalloc byte[32];
        number.TryFormat(text, out int length, default, CultureInfo.InvariantCulture);
        if (T.IsFinite(number) && !text[..length].ContainsAny(".E"u8))
        {
            ".0"u8.CopyTo(text[length..]);
            length += 2;
        }

        json.WriteRawValue(text[..length], skipInputValidation: true);
    }
}
