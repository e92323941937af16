using System.Diagnostics;

namespace KerasCompat.AspNetCore;

/// <summary>
/// Bounds the calls that run and the requests that wait. No request waits for company: a batch is what gathered while the model was busy.
/// Long calls run on threads of its own, so that the thread pool stays free to accept requests, and to refuse them.
/// </summary>
/// <param name="name">The model's name.</param>
/// <param name="options">The limits.</param>
/// <param name="telemetry">Hears of its length.</param>
/// <param name="mayBatch">Whether the model takes batches now.</param>
/// <param name="answer">Gives each of the requests an answer or an error, and throws nothing.</param>
internal sealed class RequestQueue(string name, HostedPredictorOptions options, Telemetry telemetry, Func<bool> mayBatch, Action<IReadOnlyList<Request>> answer) : IDisposable
{
    // A batch shares the fixed cost of a call. Past this many numbers or characters, a photograph for one, that cost is lost in the rest.
    private const int MostBatchedSize = 1 << 15;

    // Handing a call to another thread would cost about as much.
    private static readonly TimeSpan Quick = TimeSpan.FromMicroseconds(200);

    private readonly object gate = new();
    private readonly List<Request> waiting = [];
    private readonly int mostBatches = Math.Max(1, Environment.ProcessorCount / (options.Threads ?? Environment.ProcessorCount));
    private int calls, batches, workers, idleWorkers;
    private long quickSize = -1;
    private bool disposed;

    /// <summary>A request that a free thread is about to take does not count as waiting.</summary>
    public bool IsFull
    {
        get
        {
            lock (gate)
            {
                return waiting.Count >= (long)options.MaxQueueLength + (batches < mostBatches ? options.MaxConcurrency - calls : 0);
            }
        }
    }

    public PredictorBusyException Busy() => new($"The model \"{name}\" is busy, and its queue of {options.MaxQueueLength} is full. Try again shortly.");

    /// <param name="request">It is answered, now or later.</param>
    /// <param name="blocks">Whether the caller's thread would only wait.</param>
    /// <exception cref="PredictorBusyException">The queue is full.</exception>
    public void Add(Request request, bool blocks)
    {
        lock (gate)
        {
            ObjectDisposedException.ThrowIf(disposed, typeof(IPredictor));
            if (IsFull)
            {
                throw Busy();
            }

            if (!(blocks || request.Size <= quickSize) || waiting.Count > 0 || calls >= options.MaxConcurrency || batches >= mostBatches)
            {
                waiting.Add(request);
                telemetry.QueueChanged(1);
                Wake();
                return;
            }

            calls++;
        }

        Call([request]);
        lock (gate)
        {
            Wake();
        }
    }

    /// <summary>Ends the request at once, and frees its place. A batch that holds it goes on.</summary>
    public void Cancel(Request request)
    {
        lock (gate)
        {
            if (waiting.Remove(request))
            {
                telemetry.QueueChanged(-1);
            }
        }

        request.TrySetCanceled(request.Cancellation);
    }

    public void Dispose()
    {
        lock (gate)
        {
            disposed = true;
            waiting.ForEach(request => request.TrySetException(new ObjectDisposedException(nameof(IPredictor))));
            telemetry.QueueChanged(-waiting.Count);
            waiting.Clear();
            Monitor.PulseAll(gate);
        }
    }

    /// <summary>A batch keeps all of a call's threads at work, so the next one grows meanwhile, until it is full.</summary>
    private bool CanStart() => waiting.Count > 0 && calls < options.MaxConcurrency && (batches < mostBatches || waiting.Count >= options.MaxBatchSize);

    private void Wake()
    {
        if (!CanStart())
        {
            return;
        }

        if (idleWorkers > 0)
        {
            Monitor.Pulse(gate);
        }
        else if (workers < options.MaxConcurrency)
        {
            new Thread(Work) { IsBackground = true, Name = $"Predictor {name}" }.UnsafeStart(); // without the first caller's context
            workers++;
        }
    }

    private void Work()
    {
        while (TryAnswerNext())
        {
        }
    }

    private bool TryAnswerNext()
    {
        List<Request> requests;
        lock (gate)
        {
            while (!CanStart())
            {
                if (disposed)
                {
                    return false;
                }

                idleWorkers++;
                Monitor.Wait(gate);
                idleWorkers--;
            }

            requests = Take();
            (calls, batches) = (calls + 1, batches + (requests.Count > 1 ? 1 : 0));
            Wake();
        }

        Call(requests);
        return true;
    }

    /// <summary>The oldest request, and those that can join it.</summary>
    private List<Request> Take()
    {
        List<Request> taken = [waiting[0]];
        long rows = taken[0].Rows, size = taken[0].Size;
        waiting.RemoveAt(0);
        for (int i = 0; i < waiting.Count && rows < options.MaxBatchSize && mayBatch(); i++)
        {
            Request next = waiting[i];
            if (rows + next.Rows <= options.MaxBatchSize && size + next.Size <= MostBatchedSize && next.HasRowsLike(taken[0]))
            {
                (rows, size) = (rows + next.Rows, size + next.Size);
                taken.Add(next);
                waiting.RemoveAt(i--);
            }
        }

        telemetry.QueueChanged(-taken.Count);
        return taken;
    }

    private void Call(List<Request> requests)
    {
        long started = Stopwatch.GetTimestamp(), size = requests.Sum(request => request.Size);
        answer(requests);
        bool wasQuick = Stopwatch.GetElapsedTime(started) < Quick;
        lock (gate)
        {
            (calls, batches) = (calls - 1, batches - (requests.Count > 1 ? 1 : 0));
            quickSize = !wasQuick ? Math.Min(quickSize, size - 1) : requests.TrueForAll(request => request.Answer is not null) ? Math.Max(quickSize, size) : quickSize;
        }

        requests.ForEach(request => request.Complete()); // only now, so that a caller's next request finds the place free
    }
}
