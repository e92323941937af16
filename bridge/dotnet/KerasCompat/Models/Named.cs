using System.Collections;
using System.Diagnostics.CodeAnalysis;
using System.Globalization;

namespace KerasCompat;

/// <summary>Values by name. A name that is not there throws an exception that lists those that are.</summary>
/// <typeparam name="T">The type of a value.</typeparam>
[SuppressMessage("Naming", "CA1710", Justification = "The subclasses have Keras's names.")]
public abstract class Named<T> : IReadOnlyDictionary<string, T>
{
    private readonly IReadOnlyDictionary<string, T> values;

    private protected Named(IReadOnlyDictionary<string, T> values) => this.values = values;

    /// <inheritdoc/>
    public int Count => values.Count;

    /// <inheritdoc/>
    public IEnumerable<string> Keys => values.Keys;

    /// <inheritdoc/>
    public IEnumerable<T> Values => values.Values;

    /// <inheritdoc/>
    public T this[string key] =>
        values.TryGetValue(key, out T? value) ? value : throw new KeyNotFoundException($"There is no \"{key}\". The names are: {string.Join(", ", Keys)}.");

    /// <inheritdoc/>
    public bool ContainsKey(string key) => values.ContainsKey(key);

    /// <inheritdoc/>
    public bool TryGetValue(string key, [MaybeNullWhen(false)] out T value) => values.TryGetValue(key, out value);

    /// <inheritdoc/>
    public IEnumerator<KeyValuePair<string, T>> GetEnumerator() => values.GetEnumerator();

    IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();
}

/// <summary>A loss and metrics. A metric with a value for each class appears as <c>name_0</c>, <c>name_1</c> and so on.</summary>
[SuppressMessage("Naming", "CA1710", Justification = "Keras's name.")]
public sealed class Logs : Named<double>
{
    private readonly Dictionary<string, double> values;

    internal Logs(Dictionary<string, double> values)
        : base(values) => this.values = values;

    internal Dictionary<string, double> Assigned { get; } = [];

    /// <summary>The value of this name. One that a callback sets reaches the callbacks after it, and from <c>OnEpochEnd</c> the history too.</summary>
    /// <param name="key">The name.</param>
    /// <exception cref="KeyNotFoundException">It is read, and there is no such name.</exception>
    public new double this[string key]
    {
        get => base[key];
        set => Assigned[key] = values[key] = value;
    }

    /// <inheritdoc/>
    public override string ToString() => string.Join(" - ", this.Select(pair => string.Create(CultureInfo.InvariantCulture, $"{pair.Key}: {pair.Value:G5}")));
}

/// <summary>The loss and metrics of each epoch of a fit: <c>history["val_loss"][^1]</c>.</summary>
[SuppressMessage("Naming", "CA1710", Justification = "Keras's name.")]
public sealed class History : Named<IReadOnlyList<double>>
{
    private readonly int validationFreq;

    internal History(int[] epochs, IReadOnlyDictionary<string, IReadOnlyList<double>> values, int validationFreq)
        : base(values) => (Epochs, this.validationFreq) = (epochs, validationFreq);

    /// <summary>The number of each epoch that ran, from 0.</summary>
    public IReadOnlyList<int> Epochs { get; }

    /// <summary>Draws curves, by default the loss and the validation loss, to a PNG, SVG or PDF file. It needs matplotlib.</summary>
    /// <param name="path">The file, whose extension picks the format.</param>
    /// <param name="names">The curves to draw.</param>
    /// <exception cref="KeyNotFoundException">There is no curve of such a name.</exception>
    /// <exception cref="IOException">The file cannot be written.</exception>
    public void Plot(string path, params IReadOnlyList<string> names)
    {
        IEnumerable<string> chosen = names.Count > 0 ? names : Keys.Where(name => name is "loss" or "val_loss");
        Py.Call("plots.plot_history", Arguments.Required(path), Epochs, chosen.ToDictionary(name => name, name => this[name]), validationFreq);
    }
}

/// <summary>A model's outputs, in order and by name.</summary>
public sealed class Predictions : IReadOnlyList<NDArray>
{
    private readonly (string Name, NDArray Array)[] outputs;

    /// <summary>Outputs in this order, as a stand-in for a predictor gives them.</summary>
    /// <param name="outputs">The name and the values of each.</param>
    public Predictions(params IEnumerable<(string Name, NDArray Array)> outputs) => this.outputs = [.. outputs];

    /// <inheritdoc/>
    public int Count => outputs.Length;

    /// <summary>The name of each output.</summary>
    public IReadOnlyList<string> Names => Array.ConvertAll(outputs, output => output.Name);

    /// <inheritdoc/>
    public NDArray this[int index] => outputs[index].Array;

    /// <summary>The output of this name.</summary>
    /// <param name="name">One of <see cref="Names"/>.</param>
    /// <exception cref="KeyNotFoundException">There is no such output.</exception>
    public NDArray this[string name] =>
        Array.Find(outputs, output => output.Name == name).Array
        ?? throw new KeyNotFoundException($"There is no output \"{name}\". The names are: {string.Join(", ", Names)}.");

    /// <inheritdoc/>
    public IEnumerator<NDArray> GetEnumerator() => outputs.Select(output => output.Array).GetEnumerator();

    IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();
}
