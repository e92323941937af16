using System.Text.Json;

namespace KerasCompat;

/// <summary>Short ways to read a tokenizer's record. Each throws if the field is missing or of another type.</summary>
internal static class JsonFields
{
    public static string Text(this JsonElement parent, string name) => parent.GetProperty(name).GetString() ?? throw new FormatException($"\"{name}\" is null");

    public static int Integer(this JsonElement parent, string name) => parent.GetProperty(name).GetInt32();

    public static bool Flag(this JsonElement parent, string name) => parent.GetProperty(name).GetBoolean();

    public static int Code(this JsonElement parent, string name) => char.ConvertToUtf32(parent.Text(name), 0);

    public static JsonElement.ArrayEnumerator Items(this JsonElement parent, string name) => parent.GetProperty(name).EnumerateArray();

    public static JsonElement? Optional(this JsonElement parent, string name) => parent.GetProperty(name) is { ValueKind: not JsonValueKind.Null } value ? value : null;

    public static CodeTable<int> Table(this JsonElement table) => new(table, value => value.GetInt32());

    public static int[] Integers(this JsonElement list) => [.. list.EnumerateArray().Select(item => item.GetInt32())];

    public static FormatException Unknown(this JsonElement part) => new($"It has an unknown part, \"{part.Text("type")}\"");
}
