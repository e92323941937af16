namespace KerasCompat;

/// <summary>How a service hosts one model. The configuration section <c>Predictors:NAME</c> sets these, once, at the start.</summary>
public sealed class HostedPredictorOptions
{
    /// <summary>
    /// An ONNX file, a frozen graph, a SavedModel folder, or a folder of numbered versions, of which the highest is served.
    /// A relative path starts at the content root.
    /// </summary>
    public string? Path { get; set; }

    /// <summary>The signature of a SavedModel to run, if not the default one.</summary>
    public string? Signature { get; set; }

    /// <summary>False allows TensorFlow's models links that leave their folder, and ops that read or write files.</summary>
    public bool SafeMode { get; set; } = true;

    /// <summary>The most threads that one call of the model may use. Null allows one for each core.</summary>
    public int? Threads { get; set; }

    /// <summary>Whether a new model at <see cref="Path"/> takes the old one's place.</summary>
    public bool Watch { get; set; } = true;

    /// <summary>The time between two looks at <see cref="Path"/>, a quarter of a second by default. A change is loaded once two looks agree.</summary>
    public TimeSpan WatchInterval { get; set; } = TimeSpan.FromMilliseconds(250);

    /// <summary>The most rows that waiting requests are joined into, 32 by default. 1 turns batching off.</summary>
    public int MaxBatchSize { get; set; } = 32;

    /// <summary>The most calls of the model that run at once. By default, one for each core.</summary>
    public int MaxConcurrency { get; set; } = Environment.ProcessorCount;

    /// <summary>The most requests that wait for a call, 256 by default. Any more get a <see cref="PredictorBusyException"/>.</summary>
    public int MaxQueueLength { get; set; } = 256;

    /// <summary>The longest body of an HTTP request, 16 MiB by default. A longer one gets 413.</summary>
    public int MaxRequestBytes { get; set; } = 16 << 20;

    /// <summary>The most rows in an HTTP request, 10,000 by default. One with more gets 413.</summary>
    public int MaxRequestRows { get; set; } = 10_000;

    /// <summary>What is wrong with the values.</summary>
    internal IEnumerable<string> Problems()
    {
        (string Name, int Value, int Least, int Most)[] ranges =
        [
            (nameof(Threads), Threads ?? 1, 1, int.MaxValue),
            (nameof(MaxBatchSize), MaxBatchSize, 1, int.MaxValue),
            (nameof(MaxConcurrency), MaxConcurrency, 1, int.MaxValue),
            (nameof(MaxQueueLength), MaxQueueLength, 0, int.MaxValue),
            (nameof(MaxRequestBytes), MaxRequestBytes, 1, 1 << 30),
            (nameof(MaxRequestRows), MaxRequestRows, 1, int.MaxValue),
        ];
        foreach ((string name, int value, int least, int most) in ranges.Where(range => range.Value < range.Least || range.Value > range.Most))
        {
            yield return $"{name} must be {(value < least ? $"{least} or more" : $"{most} or less")}, not {value}";
        }

        // Configuration reads a bare number as days.
        if (WatchInterval < TimeSpan.FromMilliseconds(1) || WatchInterval >= TimeSpan.FromDays(1))
        {
            yield return $"{nameof(WatchInterval)} must be from 1 ms to under a day, written as 00:00:05, not {WatchInterval}";
        }

        if (string.IsNullOrWhiteSpace(Path))
        {
            yield return $"{nameof(Path)} is not set";
        }
    }
}
