using System.Collections;
using System.Runtime.CompilerServices;
using System.Text.Json.Nodes;

namespace KerasCompat;

/// <summary>The parts of a saved model that are written in C#, for <c>Model.Load</c>, by the names that they were saved under.</summary>
/// <example><code>
/// using var model = new Sequential(Layers.Input(3), Layers.Lambda(x => x * 2, name: "twice"));
/// model.Save("twice.keras");
/// using Model again = Model.Load("twice.keras", new CustomObjects { { "twice", x => x * 2 } });
/// </code></example>
public sealed class CustomObjects : IEnumerable<string>, IArgument
{
    private readonly Dictionary<string, Made> objects = [];

    object? IArgument.Value => objects;

    /// <summary>Adds a class that derives from <see cref="Layer"/>, <see cref="Model"/>, <see cref="Metric"/>, <see cref="Loss"/>, <see cref="Optimizer"/> or <see cref="Schedule"/>.</summary>
    /// <param name="className">The class's name, without its namespace.</param>
    /// <param name="factory">Makes a new instance from what its <c>GetConfig</c> gave.</param>
    /// <exception cref="ArgumentException">The name is taken.</exception>
    public void Add(string className, Func<JsonObject, Layer> factory) => Put(className, "peers.revivable_layer", factory);

    /// <inheritdoc cref="Add(string, Func{JsonObject, Layer})"/>
    public void Add(string className, Func<JsonObject, Metric> factory) => Put(className, "peers.revivable", factory);

    /// <inheritdoc cref="Add(string, Func{JsonObject, Layer})"/>
    public void Add(string className, Func<JsonObject, Configurable> factory) => Put(className, "peers.revivable", factory);

    /// <summary>Adds a class that gives a functional or sequential model its own steps or loss.</summary>
    /// <param name="className">The class's name, without its namespace.</param>
    /// <param name="factory">Makes a new instance from what its <c>GetConfig</c> added, and from a plain model of the saved layers.</param>
    /// <exception cref="ArgumentException">The name is taken.</exception>
    public void Add(string className, Func<JsonObject, Model, Model> factory) => Put(className, "peers.revivable_around_layers", factory);

    /// <summary>Adds the delegate of a <c>Layers.Lambda</c>.</summary>
    /// <param name="layerName">The layer's name.</param>
    /// <param name="function">The delegate.</param>
    /// <exception cref="ArgumentException">The name is taken.</exception>
    [OverloadResolutionPriority(-1)]
    public void Add(string layerName, Func<Tensor, Tensor> function) => Put(layerName, "parts.custom_object", function);

    /// <summary>Adds what <c>Loss.From</c>, <c>Metric.From</c>, <c>Activation.From</c> or a like method made, or a Lambda layer.</summary>
    /// <param name="name">The name that it was saved under.</param>
    /// <param name="part">The part.</param>
    /// <exception cref="ArgumentException">The name is taken.</exception>
    public void Add(string name, Handle part) => Put(name, "parts.custom_object", part);

    /// <summary>Lets Keras find these parts where it copies a layer through its config, as <c>Layers.Bidirectional</c> does.</summary>
    /// <returns>The scope, which lasts until it is disposed. It nests, and follows awaits.</returns>
    public IDisposable Scope() => Ambient.Open(Py.Call<Opaque>("peers.scope", this));

    /// <summary>Lists what has been added.</summary>
    /// <returns>The names.</returns>
    public IEnumerator<string> GetEnumerator() => objects.Keys.GetEnumerator();

    IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();

    private void Put(string name, string function, object value) => objects.Add(name, new(function, name, Arguments.Required(value)));
}
