using System.Collections;
using System.Text.Json.Nodes;

namespace KerasCompat;

/// <summary>The parts of a saved model that are written in C#, for <see cref="Model.Load"/>, by the names that they were saved under.</summary>
public sealed class CustomObjects : IEnumerable<string>, IArgument
{
    private readonly Dictionary<string, Made> objects = [];

    object? IArgument.Value => objects;

    /// <summary>A class derived from <see cref="Layer"/> or <see cref="Model"/>, with a factory that receives its saved config.</summary>
    public void Add(string className, Func<JsonObject, Layer> factory) => Put(className, "peers.revivable", factory);

    /// <summary>A class derived from <see cref="Metric"/>, with a factory that receives its saved config.</summary>
    public void Add(string className, Func<JsonObject, Metric> factory) => Put(className, "peers.revivable", factory);

    /// <summary>What <c>Loss.From</c>, <c>Metric.From</c>, <c>Activation.From</c> or a like method made.</summary>
    public void Add(string name, Handle part) => Put(name, "parts.custom_object", part);

    /// <summary>The names.</summary>
    public IEnumerator<string> GetEnumerator() => objects.Keys.GetEnumerator();

    IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();

    private void Put(string name, string function, object value) => objects.Add(name, new(function, name, Arguments.Required(value)));
}
