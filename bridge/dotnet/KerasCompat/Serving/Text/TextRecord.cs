using System.IO.Compression;
using System.Runtime.CompilerServices;
using System.Text.Json;

namespace KerasCompat;

/// <summary>A string input, and the names of the graph's inputs that take its place.</summary>
internal sealed record TextInput(string Name, Tokenizer Tokenizer, string Ids, string Mask, string? Types);

/// <summary>Reads what tokenizer_record.py writes. What is wrong with it throws <see cref="InvalidDataException"/>.</summary>
internal static class TextRecord
{
    public const string Key = "tokenizer";

    private const int Version = 1;

    private static readonly ConditionalWeakTable<string, TextInput[]> Known = [];

    /// <summary>Other exporters may use the same key for something else.</summary>
    public static bool IsOurs(string record) => record.StartsWith("{\"format\": \"keras-compat\"", StringComparison.Ordinal);

    /// <summary>One string object is parsed once.</summary>
    public static TextInput[] Read(string record) => Known.GetValue(record, Parse);

    private static TextInput[] Parse(string record)
    {
        int version;
        try
        {
            using JsonDocument document = JsonDocument.Parse(record);
            if ((version = document.RootElement.Integer("version")) <= Version)
            {
                return document.RootElement.Items("inputs").Select(ReadInput).ToArray() is [_, ..] inputs ? inputs : throw new FormatException("It has no inputs");
            }
        }
        catch (Exception error) when (error is JsonException or FormatException or InvalidDataException or InvalidOperationException
            or KeyNotFoundException or ArgumentException or IndexOutOfRangeException)
        {
            throw new InvalidDataException($"Its tokenizer is damaged ({error.Message.TrimEnd('.')}). Copy or export it again", error);
        }

        throw new InvalidDataException($"Its tokenizer has version {version}, and this release reads up to {Version}. Update KerasCompat");
    }

    private static TextInput ReadInput(JsonElement input)
    {
        using ZLibStream packed = new(new MemoryStream(input.GetProperty("tokenizer").GetBytesFromBase64()), CompressionMode.Decompress);
        using MemoryStream json = new(); // parsing from the stream would leave large buffers in the shared pool
        packed.CopyTo(json);
        using JsonDocument tokenizer = JsonDocument.Parse(json.GetBuffer().AsMemory(0, (int)json.Length));
        return new(input.Text("name"), new(tokenizer.RootElement), input.Text("ids"), input.Text("mask"), input.Optional("types")?.GetString());
    }
}
