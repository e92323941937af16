using System.Text.Json;

namespace KerasCompat;

/// <summary>Reads the names and texts that an export records.</summary>
internal static class JsonNames
{
    /// <summary>The list that is the whole text, or that is under a key. Null if there is no list of strings there.</summary>
    public static string[]? Read(string json, string? key = null)
    {
        try
        {
            using JsonDocument document = JsonDocument.Parse(json);
            JsonElement list = key is null ? document.RootElement : document.RootElement.GetProperty(key);
            return [.. list.EnumerateArray().Select(name => name.GetString() ?? throw new JsonException())];
        }
        catch (Exception error) when (error is JsonException or InvalidOperationException or KeyNotFoundException)
        {
            return null;
        }
    }

    /// <summary>The members of a well-formed object that are strings.</summary>
    public static Dictionary<string, string> Texts(string json)
    {
        using JsonDocument document = JsonDocument.Parse(json);
        Dictionary<string, string> texts = [];
        foreach (JsonProperty member in document.RootElement.EnumerateObject().Where(member => member.Value.ValueKind == JsonValueKind.String))
        {
            texts[member.Name] = member.Value.GetString()!;
        }

        return texts;
    }
}
