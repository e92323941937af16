using System.Runtime.CompilerServices;

namespace KerasCompat;

/// <summary>One loss for every output, or one for each: a list in order, or a dictionary by output name.</summary>
[CollectionBuilder(typeof(OutputLosses), nameof(Create))]
public sealed class OutputLosses : OneOrMany<Loss>
{
    private OutputLosses(object value)
        : base(value)
    {
    }

    /// <summary>The loss of this name.</summary>
    /// <param name="name">Such as <c>"mse"</c>.</param>
    public static implicit operator OutputLosses(string name) => new(name);

    /// <summary>One loss.</summary>
    /// <param name="loss">The loss of every output.</param>
    public static implicit operator OutputLosses(Loss loss) => new(loss);

    /// <summary>In the order of the outputs.</summary>
    /// <param name="losses">A loss for each output.</param>
    public static implicit operator OutputLosses(Loss[] losses) => new(losses);

    /// <summary>By output name.</summary>
    /// <param name="losses">A loss for each output.</param>
    public static implicit operator OutputLosses(Dictionary<string, Loss> losses) => new(losses);

    /// <summary>In the order of the outputs.</summary>
    /// <param name="losses">A loss for each output.</param>
    /// <returns>The argument.</returns>
    public static OutputLosses Create(ReadOnlySpan<Loss> losses) => new(losses.ToArray());
}

/// <summary>The weight of each output's loss: a list in order, or a dictionary by output name.</summary>
[CollectionBuilder(typeof(OutputWeights), nameof(Create))]
public sealed class OutputWeights : OneOrMany<double>
{
    private OutputWeights(object value)
        : base(value)
    {
    }

    /// <summary>In the order of the outputs.</summary>
    /// <param name="weights">A factor for each output's loss.</param>
    public static implicit operator OutputWeights(double[] weights) => new(weights);

    /// <summary>By output name.</summary>
    /// <param name="weights">A factor for each output's loss.</param>
    public static implicit operator OutputWeights(Dictionary<string, double> weights) => new(weights);

    /// <summary>In the order of the outputs.</summary>
    /// <param name="weights">A factor for each output's loss.</param>
    /// <returns>The argument.</returns>
    public static OutputWeights Create(ReadOnlySpan<double> weights) => new(weights.ToArray());
}

/// <summary>A list of metrics, or for several outputs a list for each: in order, or by output name.</summary>
[CollectionBuilder(typeof(OutputMetrics), nameof(Create))]
public sealed class OutputMetrics : OneOrMany<Metric>
{
    private OutputMetrics(object value)
        : base(value)
    {
    }

    /// <summary>The metrics.</summary>
    /// <param name="metrics">The metrics to report.</param>
    public static implicit operator OutputMetrics(Metric[] metrics) => new(metrics);

    /// <summary>The metrics of these names.</summary>
    /// <param name="names">Such as <c>"accuracy"</c>.</param>
    public static implicit operator OutputMetrics(string[] names) => new(names);

    /// <summary>In the order of the outputs.</summary>
    /// <param name="metrics">The metrics to report.</param>
    public static implicit operator OutputMetrics(Metric[][] metrics) => new(metrics);

    /// <summary>By output name.</summary>
    /// <param name="metrics">The metrics to report.</param>
    public static implicit operator OutputMetrics(Dictionary<string, Metric[]> metrics) => new(metrics);

    /// <summary>The metrics.</summary>
    /// <param name="metrics">The metrics to report.</param>
    /// <returns>The argument.</returns>
    public static OutputMetrics Create(ReadOnlySpan<Metric> metrics) => new(metrics.ToArray());
}
