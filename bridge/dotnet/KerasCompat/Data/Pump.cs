using System.Diagnostics.CodeAnalysis;
using System.Runtime.ExceptionServices;

namespace KerasCompat;

/// <summary>
/// Runs a user's enumerator on one thread of its own, a step for each request. TensorFlow's threads only
/// poll it, so an enumerator that blocks cannot hold up a cancellation or the end of the process.
/// </summary>
[SuppressMessage("Design", "CA1001", Justification = "Neither field has a timer or a wait handle to free.")]
internal sealed class Pump
{
    private static readonly TimeSpan PollTime = TimeSpan.FromMilliseconds(50);
    private static readonly TimeSpan Patience = TimeSpan.FromSeconds(1);

    private readonly SemaphoreSlim requests = new(0);
    private readonly SemaphoreSlim answers = new(0);
    private readonly CancellationTokenSource closing = new();
    private readonly Thread thread;
    private DatasetItem? current;
    private ExceptionDispatchInfo? failure;
    private bool isRequested;

    private Pump(Func<CancellationToken, IEnumerable<DatasetItem>> items)
    {
        thread = new(() => Run(items)) { IsBackground = true, Name = "Keras batches" };
        thread.Start();
    }

    /// <summary>A function for Python, which opens an enumerator and returns its Poll and Close.</summary>
    public static Delegate Over<T>(IEnumerable<T> batches, Func<T, DatasetItem> convert)
    {
        ArgumentNullException.ThrowIfNull(batches);
        return Opener(_ => batches.Select(convert));
    }

    public static Delegate Over<T>(IAsyncEnumerable<T> batches, Func<T, DatasetItem> convert)
    {
        ArgumentNullException.ThrowIfNull(batches);
        return Opener(token => batches.ToBlockingEnumerable(token).Select(convert));
    }

    private static Func<(Delegate, Delegate)> Opener(Func<CancellationToken, IEnumerable<DatasetItem>> items) => () =>
    {
        Pump pump = new(items);
        return (pump.Poll, pump.Close);
    };

    /// <summary>Once ready, the batch, or null at the end.</summary>
    private (bool IsReady, Data?[]? Batch) Poll()
    {
        if (!isRequested)
        {
            isRequested = true;
            requests.Release();
        }

        if (!answers.Wait(PollTime))
        {
            return (false, null);
        }

        isRequested = false;
        failure?.Throw();
        return (true, current is null ? null : [current.Inputs, current.Targets, current.SampleWeight]);
    }

    /// <summary>An enumerator that is blocked, and ignores the token, is disposed whenever it returns.</summary>
    private void Close()
    {
        _ = closing.CancelAsync(); // not here, where it would run the enumerator's continuations
        thread.Join(Patience);
    }

    private void Run(Func<CancellationToken, IEnumerable<DatasetItem>> items)
    {
        try
        {
            requests.Wait(closing.Token);
            foreach (DatasetItem item in items(closing.Token))
            {
                current = item ?? throw new ArgumentException("The enumerable gave null for a batch.");
                answers.Release();
                requests.Wait(closing.Token);
            }

            current = null;
        }
        catch (Exception error)
        {
            failure = ExceptionDispatchInfo.Capture(error);
        }

        if (!closing.IsCancellationRequested)
        {
            answers.Release();
        }

        Py.LeaveThread();
    }
}
