namespace KerasCompat.AspNetCore;

/// <summary>Holds the model that is being served. When its files change, it loads and warms the new one on the side, and then swaps.</summary>
internal sealed class ModelKeeper : IDisposable
{
    // Each takes its scale from the whole batch. A trial can miss that where the output is only a label.
    private static readonly string[] BatchScaledOps = ["DynamicQuantizeLinear", "DynamicQuantizeMatMul", "DynamicQuantizeLSTM"];

    private readonly string path;
    private readonly HostedPredictorOptions options;
    private readonly Telemetry telemetry;
    private readonly Lock swapping = new();
    private readonly TaskCompletionSource ended = new();
    private volatile ServedModel current;
    private volatile bool isStale;

    public ModelKeeper(string path, HostedPredictorOptions options, Telemetry telemetry)
    {
        (this.path, this.options, this.telemetry) = (path, options, telemetry);
        ModelFiles files = ModelFiles.At(path);
        Predictor first = Open(files);
        Contract = new(first.Description);
        current = Prepare(first, files, files.Version ?? 1);
        telemetry.Loaded(current.Version, files.Location, first.Engine);
        if (options.Watch)
        {
            new Thread(() => Watch(files)) { IsBackground = true, Name = "Predictor's watch" }.UnsafeStart();
        }
    }

    public Contract Contract { get; }

    /// <summary>To read from. To run it, use <see cref="Hold"/>.</summary>
    public ServedModel Current => current;

    /// <summary>Whether what is at the path was refused.</summary>
    public bool IsStale => isStale;

    /// <summary>The current model, which a swap will not free until the caller has released it.</summary>
    public ServedModel Hold()
    {
        while (true)
        {
            ObjectDisposedException.ThrowIf(ended.Task.IsCompleted, typeof(IPredictor));
            if (current is var model && model.TryHold())
            {
                return model;
            }
        }
    }

    public void Dispose()
    {
        lock (swapping)
        {
            if (ended.TrySetResult())
            {
                current.Release();
            }
        }
    }

    private Predictor Open(ModelFiles files) => Predictor.Load(files.Location, options.Signature, options.SafeMode, options: new() { Threads = options.Threads });

    private ServedModel Prepare(Predictor predictor, ModelFiles files, long version)
    {
        try
        {
            bool allowsBatches = options.MaxBatchSize > 1 && !(predictor.Engine == OnnxEngine.EngineName && new OnnxFile(files.Location).Ops.Overlaps(BatchScaledOps));
            ServedModel model = new(predictor, version, Contract, allowsBatches, telemetry);
            return model.ProbeFailure is string failure && current is { ProbeFailure: null }
                ? throw new InvalidDataException($"It fails on made-up rows that the served model answers. {failure}")
                : model;
        }
        catch
        {
            predictor.Dispose();
            throw;
        }
    }

    private void Watch(ModelFiles served)
    {
        ModelFiles previous = served, refused = default;
        for (int looksSinceRefusal = 0; !ended.Task.Wait(options.WatchInterval); looksSinceRefusal++)
        {
            ModelFiles files = ModelFiles.At(path);
            bool isSettled = files == previous;
            previous = files;
            if (files == served)
            {
                (isStale, refused) = (false, default);
            }
            else if (isSettled && (files != refused || (looksSinceRefusal >= 32 && int.IsPow2(looksSinceRefusal)))) // the cause can pass, as lack of memory does
            {
                try
                {
                    served = TrySwap(files) ? files : served;
                }
                catch (Exception error) when (files != refused)
                {
                    if (ModelFiles.At(path) == files && !ended.Task.IsCompleted)
                    {
                        (isStale, refused, looksSinceRefusal) = (true, files, 0);
                        telemetry.Refused(current.Version, files.Location, error.Message);
                    }
                }
                catch (Exception)
                {
                    // It has been logged.
                }
            }
        }
    }

    /// <summary>False if the files changed while they were read, which could mix two models.</summary>
    private bool TrySwap(ModelFiles files)
    {
        ServedModel next = Prepare(Open(files), files, files.Version ?? current.Version + 1), unwanted = next;
        if (ModelFiles.At(path) == files)
        {
            lock (swapping)
            {
                if (!ended.Task.IsCompleted)
                {
                    (unwanted, current, isStale) = (current, next, false);
                    telemetry.Loaded(next.Version, files.Location, next.Predictor.Engine);
                }
            }
        }

        unwanted.Release();
        return unwanted != next;
    }
}
