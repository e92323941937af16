using System.Collections.Concurrent;

namespace KerasCompat;

/// <summary>
/// Ties an object that is written in C# to the Python object that calls it. Each needs the other, and
/// neither collector can see a cycle that crosses the border. So only one direction is strong: C# owns
/// the pair until the user disposes or forgets the object, and Python owns it from then on.
/// </summary>
internal sealed class Peer
{
    private static readonly ConcurrentDictionary<long, WeakReference<Link>> Links = new();
    private static readonly ConcurrentQueue<Handle> Forgotten = new();
    private static long lastNumber;

    [ThreadStatic]
    private static Peer? calling;

    private readonly Handle owner;
    private readonly Link link;
    private readonly HashSet<Handle> tracked = new(ReferenceEqualityComparer.Instance);

    public Peer(Handle owner)
    {
        this.owner = owner;
        link = new(owner);
        Number = Interlocked.Increment(ref lastNumber);
        Links[Number] = new(link);
    }

    ~Peer()
    {
        // This brings the owner back to life. The next sweep finishes the job, with the GIL.
        Forgotten.Enqueue(owner);
    }

    public long Number { get; }

    public bool IsCalling => calling == this;

    /// <summary>Needs the GIL. The user's object behind a Python object that is coming back to C#.</summary>
    public static Handle? Reclaim(long number)
    {
        if (Links.GetValueOrDefault(number)?.TryGetTarget(out Link? link) != true || link?.Owner is not { IsDisposed: false } owner)
        {
            return null;
        }

        HandOverForgotten();
        if (link.Kept is not null)
        {
            owner.HoldWeakly(false);
            link.Kept = null;
            GC.ReRegisterForFinalize(owner.Peer!);
        }

        return owner;
    }

    /// <summary>Needs the GIL.</summary>
    public static void HandOverForgotten()
    {
        while (Forgotten.TryDequeue(out Handle? owner))
        {
            owner.Peer!.HandOver(owner);
        }

        foreach ((long number, WeakReference<Link> link) in Links)
        {
            if (!link.TryGetTarget(out _))
            {
                Links.TryRemove(number, out _);
            }
        }
    }

    /// <summary>Needs the GIL.</summary>
    public void HandOver(Handle handle)
    {
        link.Kept = handle;
        handle.HoldWeakly(true);
    }

    /// <summary>A function for Python that reaches the owner without keeping it alive. The body must capture nothing.</summary>
    public Func<TArgument, TResult> Entry<TOwner, TArgument, TResult>(Func<TOwner, TArgument, TResult> body)
        where TOwner : Handle => EntryThrough(link, body);

    /// <summary>The layers and metrics in the owner's fields that have not been reported yet, by field name.</summary>
    public Dictionary<string, Handle> NewParts() => Fields.Near(owner, part => part is Layer or Metric && tracked.Add(part));

    // Static, so that the closure holds the link alone.
    private static Func<TArgument, TResult> EntryThrough<TOwner, TArgument, TResult>(Link link, Func<TOwner, TArgument, TResult> body)
        where TOwner : Handle => argument =>
    {
        Handle owner = link.Owner ?? throw new ObjectDisposedException(typeof(TOwner).Name);
        (Peer? outer, calling) = (calling, owner.Peer);
        try
        {
            return body((TOwner)owner, argument);
        }
        finally
        {
            calling = outer;
        }
    };

    /// <summary>What Python holds.</summary>
    private sealed class Link(Handle owner)
    {
        private readonly WeakReference<Handle> weak = new(owner, trackResurrection: true);

        public Handle? Kept { get; set; }

        public Handle? Owner => weak.TryGetTarget(out Handle? target) ? target : null;
    }
}
